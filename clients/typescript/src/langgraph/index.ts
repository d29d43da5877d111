export { StatekeelSaver, type StatekeelSaverOptions } from "./saver.ts";
