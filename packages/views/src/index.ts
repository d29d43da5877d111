export * from "./embedded.ts";
export * from "./port.ts";
export * from "./redis/url.ts";
export * from "./redis/views.ts";
export * from "./roster.ts";
export * from "./row-cache.ts";
export * from "./stamp.ts";
