export * from "./client.ts";
export * from "./script.ts";
export * from "./url.ts";
