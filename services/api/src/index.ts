export * from "./access/keyring.ts";
export * from "./api.ts";
export * from "./operations/purges/retention.ts";
export * from "./store/store.ts";
export * from "./transports/http/loopback.ts";
