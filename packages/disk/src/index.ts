export * from "./file.ts";
export * from "./lock.ts";
