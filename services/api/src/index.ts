export * from "./access/keyring.ts";
export * from "./api.ts";
export * from "./http/loopback.ts";
export * from "./purges/retention.ts";
export * from "./store/store.ts";
