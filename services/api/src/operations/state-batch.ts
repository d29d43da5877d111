import { getOrCreate } from "@statekeel/base";
import { firstAnswer, type Outcome, stateRows } from "@statekeel/machine";
import { BATCH_BYTES_MAX, type Input, KIB, type Output, Problem, scopeOf } from "@statekeel/schemas";
import { authorize } from "../access/authorize.ts";
import type { Caller } from "../store/caller.ts";
import type { Handler } from "../store/handler.ts";
import { NEVER_LOCKED } from "../store/import-lock.ts";
import { outcomeUnknown } from "../store/outcomes.ts";
import { findStateWrites } from "../store/retried-keys.ts";
import { RetrySearch } from "../store/retry-search.ts";
import type { Store } from "../store/store.ts";
import { getState } from "./state-read.ts";
import {
  checkSize,
  commandFor,
  deleteState,
  patchResult,
  patchState,
  putResult,
  putState,
  WRITE_BYTES,
} from "./state-write.ts";

type Op = Input<"state.batch">["ops"][number];
type Result = Output<"state.batch">["results"][number];

/** The most that a get can bring from a view. Larger envelopes are reserved one by one. */
const GET_BYTES = 16 * KIB;

type WriteOp = Exclude<Op, { op: "get" }>;

/** The first answers of a key's writes, as far as an earlier attempt of the batch stored them. */
async function firstAnswers(
  store: Store,
  key: string,
  writes: readonly WriteOp[],
  caller: Caller,
): Promise<(Outcome | undefined)[]> {
  const partition = store.partition("envelopes", scopeOf(key));
  const commands = writes.map((write) => commandFor(store, [write], write.request_id));
  const ageMs = writes[0]?.request_age_ms;
  if (ageMs === undefined) {
    const row = await partition.reader.row(stateRows.key(store.ids.of(key)), caller, NEVER_LOCKED);
    return commands.map(({ request }) => firstAnswer(request, [row?.requests]));
  }
  const search = await RetrySearch.begin(partition, ageMs, caller);
  return Promise.all(commands.map((command) => (command.request ? findStateWrites(search, command) : undefined)));
}

/**
 * A write that stored nothing is not remembered, and must not be run again once a later write of its key has
 * been stored: it would land out of order. So every write up to the last one that was stored is settled here.
 */
async function settledWrites(
  store: Store,
  key: string,
  writes: readonly WriteOp[],
  caller: Caller,
): Promise<Map<Op, Outcome | undefined>> {
  const answers = await firstAnswers(store, key, writes, caller);
  return new Map(writes.slice(0, answers.findLastIndex(Boolean) + 1).map((write, at) => [write, answers[at]]));
}

function repeatedResult(
  store: Store,
  op: WriteOp,
  first: Outcome | undefined,
  caller: Caller,
): Result | Promise<Result> {
  if (first?.kind === "stored" && op.op === "patch") return patchResult(store, op, first, caller);
  if (first?.kind === "stored") return op.op === "put" ? putResult(store, op, first) : { ok: true };
  if (op.op === "delete" && op.if_revision === undefined) return { ok: true };
  throw outcomeUnknown("it is not remembered, and a later write of its key in this batch was stored");
}

/** The batch's id names each of its writes that has none, by its place. */
function withRequestIds({ ops, request_id, request_age_ms }: Input<"state.batch">): Op[] {
  if (!request_id && request_age_ms === undefined) return ops;
  return ops.map((op, index) =>
    op.op === "get"
      ? op
      : {
          ...op,
          request_id: op.request_id || (request_id && `${request_id}\n${index}`),
          request_age_ms: op.request_age_ms ?? request_age_ms,
        },
  );
}

/** Operations on one key run in the order given. Those on different keys run together. */
export const runBatch: Handler<"state.batch"> = async (store, input, caller) => {
  const ops = withRequestIds(input);
  for (const [index, op] of ops.entries()) checkSize(store, op, `ops[${index}].`);
  caller.memory.room = BATCH_BYTES_MAX;
  await caller.memory.reserve(ops.reduce((sum, { op }) => sum + (op === "get" ? GET_BYTES : WRITE_BYTES), 0));

  const writesOfKey = new Map<string, WriteOp[]>();
  for (const op of ops) if (op.op !== "get" && op.request_id) getOrCreate(writesOfKey, op.key, () => []).push(op);
  const settled = new Map<string, ReturnType<typeof settledWrites>>();

  const run = async (op: Op): Promise<Result> => {
    try {
      authorize(caller.token, `state.${op.op}`, op);
      if (op.op === "get") return { ok: true, ...(await getState(store, op, caller)) };
      const writes = writesOfKey.get(op.key);
      if (writes && writes.length > 1) {
        const answers = await getOrCreate(settled, op.key, () => settledWrites(store, op.key, writes, caller));
        if (answers.has(op)) return await repeatedResult(store, op, answers.get(op), caller);
      }
      if (op.op === "patch") return await patchState(store, op, caller);
      return await (op.op === "put" ? putState(store, op, caller) : deleteState(store, op, caller));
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
};
