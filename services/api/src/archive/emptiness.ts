import type { ImportJob, Stream, Table } from "@statekeel/schemas";
import {
  ABSENT_KEYS,
  coversAll,
  LIVE_KEYS,
  namesIn,
  ORPHANS,
  PRINCIPALS,
  principalRows,
  purgeRows,
  taskPrefixes,
  taskRows,
} from "@statekeel/schemas";
import type { Range } from "@statekeel/views";
import type { KeySpan } from "../access/token.ts";
import { spansUnder } from "../access/token.ts";
import { JUST_AFTER, memberSteps } from "../operations/paging.ts";
import type { Caller } from "../store/caller.ts";
import type { Reader } from "../store/reader.ts";
import type { Store } from "../store/store.ts";

async function hasAny(reader: Reader, ranges: Omit<Range, "limit">[], caller: Caller): Promise<boolean> {
  const found = await reader.scan(
    ranges.map((range) => ({ ...range, limit: 1 })),
    await reader.end(caller),
    caller,
  );
  return found.flat().length > 0;
}

async function hasRow<Row>(
  reader: Reader,
  prefix: string,
  table: Table<Row>,
  test: (row: Row) => boolean,
  caller: Caller,
): Promise<boolean> {
  const end = await reader.end(caller);
  for await (const ids of memberSteps(reader, { prefix }, end, caller)) {
    if ((await reader.rows(ids.map(table.key), end, caller)).some((row) => row && test(row))) return true;
  }
  return false;
}

/** What the store already has among what an import would cover, if anything. */
export async function occupant(store: Store, job: ImportJob, caller: Caller): Promise<string | undefined> {
  const { prefix, principal } = job;
  const owners = namesIn(job.owner);
  const all = coversAll(job);
  const anywhere = async (stream: Stream, has: (reader: Reader) => Promise<boolean>): Promise<boolean> =>
    (await Promise.all(store.partitions(stream).map(({ reader }) => has(reader)))).includes(true);

  const spans: KeySpan[] = all ? [{ start: "" }] : namesIn(prefix).flatMap(spansUnder);
  const keys = spans.flatMap(({ start, alone }) =>
    [LIVE_KEYS, ABSENT_KEYS].map((index) => ({ prefix: index + start, to: alone ? JUST_AFTER : undefined })),
  );
  if (await anywhere("envelopes", (reader) => hasAny(reader, keys, caller)))
    return "keys, or the history of deleted ones";
  if (principal === null && !all) return undefined;

  const tasks = (all ? [null] : namesIn(principal))
    .flatMap((name) => taskPrefixes({ principal: name }))
    .map((start) => ({ prefix: start }));
  if (await anywhere("tasks", (reader) => hasAny(reader, tasks, caller))) return "tasks";
  if (
    await anywhere("tasks", (reader) =>
      hasRow(reader, ORPHANS, taskRows, (row) => all || owners.includes(row.owner), caller),
    )
  )
    return "events";

  // A purged call's place cannot be filled, so a chain counts even when all of it is purged.
  const hasChain = async (reader: Reader): Promise<boolean> =>
    all
      ? (await hasAny(reader, [{ prefix: PRINCIPALS }], caller)) ||
        hasRow(reader, purgeRows.key(""), purgeRows, ({ count }) => count > 0, caller)
      : (await reader.rows(owners.map(principalRows.key), await reader.end(caller), caller)).some(Boolean);
  return (await anywhere("calls", hasChain)) ? "tool calls, or the trace of purged ones" : undefined;
}
