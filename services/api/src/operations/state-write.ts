import { type Input, KIB, type Output, Problem, scopeOf } from "@statekeel/schemas";
import type { Outcome, StateWrite } from "@statekeel/writer";
import type { Caller } from "../store/caller.ts";
import type { Store } from "../store/store.ts";
import { checkPayloadSize, expectOutcome } from "./outcomes.ts";

type Write = Input<"state.put"> | Input<"state.delete">;

/** What one of many writes in a request costs on its way to the log, beyond its own bytes. */
export const WRITE_BYTES = 4 * KIB;

/** `field` says where in the body the write is, for errors. */
export function checkSize(store: Store, write: Write, field: string): void {
  if ("state" in write) checkPayloadSize(store, write.state, field);
}

function toStateWrite(store: Store, write: Write): StateWrite {
  return {
    id: store.idOf(write.key),
    key: write.key,
    put:
      "state" in write
        ? { seq: write.seq, envelope: write.state.bytes, tombstone: write.state.members.state === null }
        : null,
    ifVersion: write.if_revision === undefined ? null : store.versionOf(write.if_revision),
    latestOnly: store.isLatestOnly(write.key),
  };
}

function conflictOf(store: Store, outcome: Outcome & { kind: "conflict" }, inCommit: boolean): Problem {
  const { index, cause, latest, version } = outcome;
  const field = inCommit ? `ops[${index}].` : "";
  const extra = { ok: false, latest, index: inCommit ? index : undefined };
  return cause === "seq"
    ? new Problem(
        "conflict",
        `"${field}seq" must be above the stored seq, ${latest}. Get the key, and put again.`,
        extra,
      )
    : new Problem("conflict", `"${field}if_revision" is not the stored revision. Get the key, and write again.`, {
        ...extra,
        revision: store.revisionOf(version),
      });
}

/** Stores all of the writes, which share a scope, or none. */
function writeAll(store: Store, writes: readonly Write[], caller: Caller): Promise<Outcome> {
  const { dispatcher } = store.partition("envelopes", scopeOf(writes[0]?.key ?? ""));
  return dispatcher.send(
    { type: "state.write", writes: writes.map((write) => toStateWrite(store, write)) },
    caller,
  );
}

/** The version that stands for each write. Throws a `Problem` if they were refused. */
function versionsIn(store: Store, outcome: Outcome, inCommit: boolean): number[] {
  if (outcome.kind !== "conflict") return expectOutcome(outcome, "stored").versions;
  store.metrics.conflicts.of("envelopes").add();
  throw conflictOf(store, outcome, inCommit);
}

function stored(store: Store, { seq }: Input<"state.put">, version: number | undefined): Output<"state.put"> {
  return { ok: true, seq, revision: store.revisionOf(version as number) };
}

export async function putState(
  store: Store,
  put: Input<"state.put">,
  caller: Caller,
): Promise<Output<"state.put">> {
  checkSize(store, put, "state");
  return stored(store, put, versionsIn(store, await writeAll(store, [put], caller), false)[0]);
}

export async function deleteState(
  store: Store,
  input: Input<"state.delete">,
  caller: Caller,
): Promise<Output<"state.delete">> {
  versionsIn(store, await writeAll(store, [input], caller), false);
  return { ok: true };
}

export async function commitState(
  store: Store,
  { ops }: Input<"state.commit">,
  caller: Caller,
): Promise<Output<"state.commit">> {
  for (const [index, op] of ops.entries()) checkSize(store, op, `ops[${index}].state`);
  await caller.reserve(WRITE_BYTES * ops.length);
  const versions = ops.length > 0 ? versionsIn(store, await writeAll(store, ops, caller), true) : [];
  return {
    ok: true,
    results: ops.map((op, index) => (op.op === "put" ? stored(store, op, versions[index]) : { ok: true })),
  };
}
