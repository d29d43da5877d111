import type { Input, OperationName, Output } from "@statekeel/schemas";
import type { Caller } from "../store/caller.ts";
import type { Store } from "../store/store.ts";
import { runBatch } from "./state-batch.ts";
import { getState, listState, stateHistory } from "./state-read.ts";
import { commitState, deleteState, putState } from "./state-write.ts";

/** Rejects with a `Problem` for any outcome but success. */
type Handler<Name extends OperationName> = (
  store: Store,
  input: Input<Name>,
  caller: Caller,
) => Promise<Output<Name>>;

export const HANDLERS: { [Name in OperationName]: Handler<Name> } = {
  "state.put": putState,
  "state.get": getState,
  "state.list": listState,
  "state.delete": deleteState,
  "state.history": stateHistory,
  "state.batch": runBatch,
  "state.commit": commitState,
};
