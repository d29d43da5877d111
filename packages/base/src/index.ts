export type { Logger } from "pino";
export * from "./collections.ts";
export * from "./errors.ts";
export * from "./runtime.ts";
export * from "./text.ts";
export * from "./waiting.ts";
