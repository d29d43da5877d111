export * from "./embedded.ts";
export * from "./genesis.ts";
export * from "./kafka/log.ts";
export * from "./port.ts";
export * from "./records.ts";
