export * from "./compare.ts";
export * from "./layer-cache.ts";
export * from "./layer-reader.ts";
export * from "./rebuild.ts";
export * from "./status.ts";
export * from "./storage.ts";
export * from "./view-access.ts";
export * from "./view-updater.ts";
