export * from "./embedded.ts";
export * from "./port.ts";
export * from "./redis/views.ts";
export * from "./watermark.ts";
