import type { Input, OperationName, Output } from "@statekeel/schemas";
import type { Caller } from "./caller.ts";
import type { Store } from "./store.ts";

/** Carries out one operation. Rejects with a `Problem` for any outcome but success. */
export type Handler<Name extends OperationName> = (
  store: Store,
  input: Input<Name>,
  caller: Caller,
) => Promise<Output<Name>>;
