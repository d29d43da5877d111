export { type ErrorCode, StatekeelError } from "./errors.ts";
export type { CallOptions } from "./exchange.ts";
export { type Integer, parseJson, RawJson, stringifyJson, tokensOf } from "./json.ts";
export type { ListMethod, Method, Methods } from "./methods.ts";
export type { Call, Inputs, OperationName, Outputs, Task, TaskEvent } from "./operations.ts";
export * from "./record-tool-calls.ts";
export * from "./statekeel.ts";
export type * from "./types.ts";
export type { EnvelopeChange, Updated, UpdateOptions } from "./update.ts";
