import { present } from "@statekeel/base";
import { type Call, INTEGER_MAX } from "@statekeel/schemas";
import { callDigest } from "../chains/digest.ts";
import { chunkOf, entryAt } from "../chains/rows.ts";
import { type Decision, type LoadedRows, type NewRecord, type Next, sameFields } from "../core/decision.ts";
import { NO_REVISION } from "../core/revisions.ts";
import type { RowKey, Rows } from "../core/table.ts";
import { callChains, callRequestRows, holeRows, principalRows } from "./rows.ts";

export interface CallAppend {
  type: "call.append";
  id: string;
  /** See `requestKeyOf`. */
  requestKey: string;
  call: Call;
  /** Lets it begin a wholly purged chain again: the chunks that the chain had at that `holedAt`. */
  restart?: { chunks: string[]; holedAt: number };
}

export interface CallRecord {
  type: "call.record";
  id: string;
  requestKey: string;
  call: Omit<Call, "seq" | "ts" | "prev_hash" | "hash"> & { ts?: bigint | undefined };
}

/** Which further rows are needed depends on the first ones, so this is asked again until nothing is missing. */
export function rowsForCall(command: CallAppend | CallRecord, rows: LoadedRows): RowKey[] {
  const { id, requestKey } = command;
  const request = requestKey ? callRequestRows.key(requestKey) : undefined;
  const keys: RowKey[] = request ? [principalRows.key(id), request] : [principalRows.key(id)];
  const row = rows.peek(principalRows.key(id));
  const head = row?.chain.head?.seq;
  if (command.type === "call.append") {
    keys.push(callChains.keyOf(id, command.call.seq));
    if (head !== undefined && command.call.seq <= head) keys.push(holeRows.key(id));
  } else if (row !== undefined) {
    keys.push(callChains.keyOf(id, (request && rows.peek(request)?.seq) ?? (head ?? 0n) + 1n));
  }
  return keys;
}

function storedCall(id: string, principal: string, seq: bigint, rows: Rows): Call | undefined {
  const entry = entryAt(rows.get(callChains.keyOf(id, seq)), seq);
  return entry && callChains.unpack(principal, chunkOf(seq), entry);
}

function made(id: string, call: Call, requestKey: string): NewRecord[] {
  return [{ type: "CallMade", id, requestKey, call, version: 0, expires_at: null }];
}

export function decideCallAppend({ id, requestKey, call, restart }: CallAppend, rows: Rows): Decision {
  const { seq } = call;
  const row = rows.get(principalRows.key(id));
  const head = row?.chain.head;
  // A gateway finds its place by listing, so to it a wholly purged chain is a new one.
  if (head && row.chain.count === 0 && seq === 1n && call.prev_hash === "") {
    if (restart?.holedAt !== row.holedAt) return { kind: "restart", holedAt: row.holedAt };
    return [
      { type: "ChainRestarted", id, chunks: restart.chunks, ended: [...row.ended, head] },
      ...made(id, call, requestKey),
    ];
  }
  if (head && seq <= head.seq) {
    const stored = storedCall(id, call.principal, seq, rows);
    if (stored) return sameFields(call, stored) ? { kind: "recorded", call } : { kind: "fork" };
    const holes = [rows.get(callChains.keyOf(id, seq)), rows.get(holeRows.key(id))].flatMap(
      (row) => row?.holes ?? [],
    );
    if (holes.some(({ from, to }) => from <= seq && seq <= to)) return { kind: "purged" };
  }
  return made(id, call, requestKey && !rows.get(callRequestRows.key(requestKey)) ? requestKey : "");
}

export function decideCallRecord({ id, requestKey, call }: CallRecord, rows: Rows, { time }: Next): Decision {
  const first = requestKey ? rows.get(callRequestRows.key(requestKey)) : null;
  if (first)
    return {
      kind: "recorded",
      call: present(storedCall(id, call.principal, first.seq, rows), "the call that had a request id"),
    };

  const head = rows.get(principalRows.key(id))?.chain.head;
  if (head?.seq === INTEGER_MAX)
    return { kind: "conflict", index: 0, cause: "seq", latest: head.seq, revision: NO_REVISION };
  const ts = call.ts ?? BigInt(Math.floor(time / 1000));
  const linked = { ...call, ts, seq: (head?.seq ?? 0n) + 1n, prev_hash: head?.hash ?? "", hash: "" };
  linked.hash = callDigest(linked);
  return made(id, linked, requestKey);
}
