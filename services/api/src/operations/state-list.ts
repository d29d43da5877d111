import { compareUtf8 } from "@statekeel/base";
import type { Input, Output, StateRow } from "@statekeel/schemas";
import { coversStart, LIVE_KEYS, Problem, RawJson, scopeOf, stateRows, versionOf } from "@statekeel/schemas";
import type { Range } from "@statekeel/views";
import { spansToList } from "../access/authorize.ts";
import type { KeySpan } from "../access/token.ts";
import { checkFence } from "../archive/fence.ts";
import type { Caller } from "../store/caller.ts";
import type { Reader } from "../store/reader.ts";
import type { Access, Store } from "../store/store.ts";
import type { Placed } from "./paging.ts";
import { gather, JUST_AFTER, limitOf, memberSteps, pageOf, placeOf, stepFor } from "./paging.ts";
import { getState } from "./state-read.ts";

type Entry = Output<"state.list">["keys"][number];
type Listed = Placed<Entry | StateRow>;

/** A start that holds two slashes names a scope, and so one partition. */
export function partitionsUnder(store: Store, start: string): readonly Access[] {
  const scope = scopeOf(start);
  return scope === start ? store.partitions("envelopes") : [store.partition("envelopes", scope)];
}

/** Where in the index a span's keys from `low` on are. Undefined if it has none. */
export function rangeFrom({ start, alone }: KeySpan, low: string): Omit<Range, "limit"> | undefined {
  const range = { prefix: LIVE_KEYS + start, to: alone ? JUST_AFTER : undefined };
  if (compareUtf8(low, start) <= 0) return range;
  return low.startsWith(start) && !alone ? { ...range, from: low.slice(start.length) } : undefined;
}

async function withEnvelopes(store: Store, rows: StateRow[], caller: Caller): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (const row of rows) {
    const { key, seq, payload } = row;
    const revision = store.revisionOf(versionOf(row));
    // One that is too large for the view comes from the log, unless it has been purged meanwhile.
    const state = payload?.bytes
      ? new RawJson(payload.bytes)
      : (await getState(store, { key, revision }, caller)).state;
    if (state) entries.push({ key, seq, revision, state });
  }
  return entries;
}

export async function listState(
  store: Store,
  input: Input<"state.list">,
  caller: Caller,
): Promise<Output<"state.list">> {
  const { prefix } = input;
  const limit = limitOf(input);
  const after = placeOf("keys", input);
  if (after !== undefined && !after.startsWith(prefix)) {
    throw new Problem("bad_request", '"cursor" is from a list with another prefix. Keep the prefix the same.');
  }
  const spans = spansToList(caller.token, prefix);

  const listSpan = async (reader: Reader, span: KeySpan): Promise<Listed[]> => {
    const range = rangeFrom(span, after === undefined ? "" : after + JUST_AFTER);
    if (!range) return [];
    const end = await reader.end(caller);
    return gather(memberSteps(reader, range, end, caller, stepFor(limit)), limit, caller, async (rests) => {
      const rows = await reader.rows(
        rests.map((rest) => stateRows.key(store.idOf(span.start + rest))),
        end,
        caller,
      );
      const found: Listed[] = [];
      for (const row of rows) {
        if (row?.change !== "put") continue;
        found.push({
          place: row.key,
          item: input.envelopes ? row : { key: row.key, seq: row.seq },
          bytes: input.envelopes ? stateRows.weight(row) : 0,
        });
      }
      return found;
    });
  };
  const parts = spans.flatMap((span) =>
    partitionsUnder(store, span.start).map(({ reader }) => listSpan(reader, span)),
  );
  const { items, cursor } = pageOf("keys", await Promise.all(parts), limit);
  checkFence(caller, (job) => coversStart(job, prefix));
  return { keys: input.envelopes ? await withEnvelopes(store, items as StateRow[], caller) : items, cursor };
}
