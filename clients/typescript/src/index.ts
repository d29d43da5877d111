export * from "./core.ts";
export * from "./store/index.ts";
