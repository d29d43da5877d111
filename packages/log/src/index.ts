export * from "./embedded.ts";
export * from "./founding.ts";
export * from "./kafka/log.ts";
export * from "./port.ts";
export * from "./records.ts";
