export { ENVELOPE_VERSION, Envelope } from "./envelope.ts";
export { StoreError, type StoreErrorKind } from "./error.ts";
export { key, parseKey } from "./keys.ts";
export { MemoryStore } from "./memory.ts";
export { type OpenOptions, open } from "./open.ts";
export { withRetry } from "./retry.ts";
export type {
  AgentSettings,
  HttpOperationSettings,
  HttpSettings,
  McpOperationSettings,
  McpServerSettings,
  McpSettings,
  StatekeelSettings,
  StoreSettings,
} from "./settings.ts";
export { defaultTimeout, type KeySeq, type PutOutcome, type SharedStore, type Store } from "./store.ts";
