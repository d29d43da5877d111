export * from "./api.ts";
export * from "./http/loopback.ts";
export * from "./store/store.ts";
