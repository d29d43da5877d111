import {
  type LocalRevision,
  type Outcome,
  offsetOf,
  putOf,
  requestDigest,
  type StateWrite,
  type StateWrites,
} from "@statekeel/machine";
import { type Input, KIB, type Output, Problem, scopeOf } from "@statekeel/schemas";
import type { Caller } from "../store/caller.ts";
import type { Handler } from "../store/handler.ts";
import { checkPayloadSize, expectOutcome, outcomeUnknown } from "../store/outcomes.ts";
import { findStateWrites } from "../store/retried-keys.ts";
import { type Retry, sendOnce } from "../store/retry-search.ts";
import type { Store } from "../store/store.ts";

export type WriteInput = Input<"state.put"> | Input<"state.patch"> | Input<"state.delete">;

/** What one of many writes in a request costs on its way to the log, beyond its own bytes. */
export const WRITE_BYTES = 4 * KIB;

/** `at` says where in the body the write is, for errors. */
export function checkSize(store: Store, write: WriteInput, at = ""): void {
  if ("state" in write) checkPayloadSize(store, write.state, `${at}state`);
  else if ("patch" in write && write.initial) checkPayloadSize(store, write.initial, `${at}initial`);
}

function toStateWrite(store: Store, write: WriteInput): StateWrite {
  const stateWrite: StateWrite = {
    id: store.ids.of(write.key),
    key: write.key,
    put: "state" in write ? putOf(write.state, write.seq) : null,
    ifRevision: write.if_revision === undefined ? null : store.revisions.parse(write.if_revision),
  };
  if (!("patch" in write)) return stateWrite;
  const { patch: operations, initial, seq = null } = write;
  stateWrite.patch = { operations, initial: initial?.bytes ?? null, seq, bytesMax: store.policy.envelopeBytesMax };
  return stateWrite;
}

function conflictOf(store: Store, outcome: Outcome & { kind: "conflict" }, inCommit: boolean): Problem {
  const { index, cause, latest, revision: localRevision } = outcome;
  const field = inCommit ? `ops[${index}].` : "";
  const extra = { ok: false, latest, index: inCommit ? index : undefined };
  if (cause === "seq")
    return new Problem(
      "conflict",
      `"${field}seq" must be above the stored seq, ${latest}. Get the key, and put again.`,
      extra,
    );
  const detail = outcome.detail ?? `"${field}if_revision" is not the stored revision.`;
  return new Problem("conflict", `${detail} Get the key, and write again.`, {
    ...extra,
    revision: store.revisions.format(localRevision),
  });
}

const verbOf = (write: WriteInput): string => ("state" in write ? "put" : "patch" in write ? "patch" : "delete");

/** An id stands for one kind of write to the same keys. Anything else under that id is another request. */
export function commandFor(
  store: Store,
  writes: readonly WriteInput[],
  requestId: string | undefined,
): StateWrites {
  const shape = (): string =>
    writes.length === 1
      ? verbOf(writes[0] as WriteInput)
      : JSON.stringify(writes.map((write) => [verbOf(write), write.key]));
  return {
    type: "state.write",
    writes: writes.map((write) => toStateWrite(store, write)),
    latestOnlyKinds: store.policy.latestOnlyKinds,
    request: requestId ? requestDigest(shape(), requestId) : "",
  };
}

/** Stores all of the writes, which share a scope, or none. */
function writeAll(store: Store, writes: readonly WriteInput[], retry: Retry, caller: Caller): Promise<Outcome> {
  const partition = store.partition("envelopes", scopeOf(writes[0]?.key ?? ""));
  return sendOnce(partition, commandFor(store, writes, retry.request_id), retry, caller, findStateWrites);
}

type Stored = Outcome & { kind: "stored" };

/** Throws a `Problem` if the writes were refused. */
function accepted(store: Store, outcome: Outcome, inCommit: boolean): Stored {
  if (outcome.kind === "invalid" && inCommit)
    throw new Problem(outcome.code, `"ops[${outcome.index}]": ${outcome.detail}`, {
      ok: false,
      code: outcome.code,
      index: outcome.index,
    });
  if (outcome.kind !== "conflict") return expectOutcome(outcome, "stored");
  store.metrics.conflicts.of("envelopes").add();
  throw conflictOf(store, outcome, inCommit);
}

export function putResult(
  store: Store,
  { seq }: { seq: bigint },
  { revisions, seqs }: Stored,
  index = 0,
): Output<"state.put"> {
  return {
    ok: true,
    seq: seqs?.[index] ?? seq,
    revision: store.revisions.format(revisions[index] as LocalRevision),
  };
}

/** A repeat's seq is in its record, if its key's row has forgotten the request. */
export async function patchResult(
  store: Store,
  { key, seq: given }: Input<"state.patch">,
  stored: Stored,
  caller: Caller,
  index = 0,
): Promise<Output<"state.patch">> {
  let seq = stored.seqs?.[index] ?? given;
  if (seq === undefined) {
    const { reader } = store.partition("envelopes", scopeOf(key));
    const record = await reader.record(offsetOf(stored.revisions[index] as LocalRevision) as number, caller);
    if (record?.type !== "StateVersion") throw outcomeUnknown("a key of its commit has been purged since");
    ({ seq } = record);
  }
  return putResult(store, { seq }, stored, index);
}

export const patchState: Handler<"state.patch"> = async (store, patch, caller) => {
  checkSize(store, patch);
  return patchResult(store, patch, accepted(store, await writeAll(store, [patch], patch, caller), false), caller);
};

export const putState: Handler<"state.put"> = async (store, put, caller) => {
  checkSize(store, put);
  return putResult(store, put, accepted(store, await writeAll(store, [put], put, caller), false));
};

export const deleteState: Handler<"state.delete"> = async (store, input, caller) => {
  accepted(store, await writeAll(store, [input], input, caller), false);
  return { ok: true };
};

/** A commit is one request. If it has no id of its own, those of its operations name it together. */
function retryOf({ ops, request_id, request_age_ms }: Input<"state.commit">): Retry {
  const named = ops.filter((op) => op.request_id);
  return {
    request_id:
      request_id || (named.length > 1 ? JSON.stringify(named.map((op) => op.request_id)) : named[0]?.request_id),
    request_age_ms: request_age_ms ?? named[0]?.request_age_ms,
  };
}

export const commitState: Handler<"state.commit"> = async (store, input, caller) => {
  const { ops } = input;
  if (ops.length === 0) return { ok: true, results: [] };
  for (const [index, op] of ops.entries()) checkSize(store, op, `ops[${index}].`);
  await caller.memory.reserve(WRITE_BYTES * ops.length);
  const stored = accepted(store, await writeAll(store, ops, retryOf(input), caller), true);
  const results: Output<"state.commit">["results"] = [];
  for (const [index, op] of ops.entries()) {
    if (op.op === "patch") results.push(await patchResult(store, op, stored, caller, index));
    else results.push(op.op === "put" ? putResult(store, op, stored, index) : { ok: true });
  }
  return { ok: true, results };
};
