export * from "./writer.ts";
