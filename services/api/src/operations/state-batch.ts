import { BATCH_BYTES_MAX, type Input, KIB, type Output, Problem } from "@statekeel/schemas";
import { authorize } from "../access/authorize.ts";
import type { Caller } from "../store/caller.ts";
import type { Store } from "../store/store.ts";
import { getState } from "./state-read.ts";
import { checkSize, deleteState, putState, WRITE_BYTES } from "./state-write.ts";

type Op = Input<"state.batch">["ops"][number];
type Result = Output<"state.batch">["results"][number];

/** The most that a get can bring from a view. Larger envelopes are reserved one by one. */
const GET_BYTES = 16 * KIB;

/** Operations on one key run in the order given. Those on different keys run together. */
export async function runBatch(
  store: Store,
  { ops }: Input<"state.batch">,
  caller: Caller,
): Promise<Output<"state.batch">> {
  for (const [index, op] of ops.entries()) checkSize(store, op, `ops[${index}].state`);
  caller.answerRoom = BATCH_BYTES_MAX;
  await caller.reserve(ops.reduce((sum, { op }) => sum + (op === "get" ? GET_BYTES : WRITE_BYTES), 0));

  const run = async (op: Op): Promise<Result> => {
    try {
      authorize(caller.token, `state.${op.op}`, op);
      if (op.op === "put") return await putState(store, op, caller);
      if (op.op === "delete") return await deleteState(store, op, caller);
      return { ok: true, ...(await getState(store, op, caller)) };
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      return { ok: false, ...error.extra, code: error.code, detail: error.detail };
    }
  };

  const lastOfKey = new Map<string, Promise<Result>>();
  const results = ops.map((op) => {
    const result = lastOfKey.get(op.key)?.then(() => run(op)) ?? run(op);
    lastOfKey.set(op.key, result);
    return result;
  });
  return { results: await Promise.all(results) };
}
