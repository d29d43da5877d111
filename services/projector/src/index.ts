export * from "./compare.ts";
export * from "./edits.ts";
export * from "./fold/dead.ts";
export * from "./fold/fold.ts";
export { rowsOfTrace } from "./fold/traces.ts";
export * from "./projector.ts";
export * from "./rebuild.ts";
export * from "./status.ts";
export * from "./stepper.ts";
