import {
  answerAround,
  firstAnswer,
  type Outcome,
  type StateRow,
  type StateWrite,
  type StateWrites,
  stateRows,
} from "@statekeel/machine";
import { History, RecordGoneError } from "./history.ts";
import { outcomeUnknown } from "./outcomes.ts";
import type { RetrySearch } from "./retry-search.ts";

/** Looks in one key's history, below `horizon`, for the version that write number `index` made. */
async function inHistory(
  search: RetrySearch,
  { writes, request }: StateWrites,
  index: number,
  row: StateRow,
  horizon: number,
): Promise<Outcome | undefined> {
  if (row.floor >= row.offset) throw outcomeUnknown("its key keeps no history, and has had many writes since");
  const { id, put, patch } = writes[index] as StateWrite;
  const seq = put?.seq ?? patch?.seq ?? undefined;
  const history = new History(stateRows.key(id), row, search.reader, search.caller);
  const versions = history.versions(
    ({ offsetMin, seqMin, seqMax }) =>
      offsetMin < horizon && (seq === undefined || (seqMin <= seq && seq <= seqMax)),
  );
  for await (const version of versions) {
    if (!search.includes(version)) break;
    const isCandidate = (version.change === "delete") === !(put || patch);
    if (isCandidate && (await history.record(version.offset)).request === request)
      return answerAround(version, index, writes.length);
  }
  return undefined;
}

export async function findStateWrites(search: RetrySearch, command: StateWrites): Promise<Outcome | undefined> {
  const { writes, request } = command;
  const rows = await search.reader.rows(
    writes.map(({ id }) => stateRows.key(id)),
    search.end,
    search.caller,
  );
  const remembered = firstAnswer(
    request,
    rows.map((row) => row?.requests),
  );
  if (remembered) return remembered;

  // A put or a patch always leaves a version, so one is enough to look at. A delete of an absent key leaves none.
  const firstPut = writes.findIndex(({ put, patch }) => put || patch);
  const witnesses = firstPut < 0 ? [...writes.keys()] : [firstPut];
  for (const index of witnesses) {
    const row = rows[index];
    const horizon = search.beyond(row?.requests);
    const found =
      row &&
      horizon &&
      (await inHistory(search, command, index, row, horizon.offset).catch((error) => {
        throw error instanceof RecordGoneError ? outcomeUnknown("its key is being purged") : error;
      }));
    if (found) return found;
  }
  await search.checkPurges(
    ({ before, ids }) =>
      witnesses.some((index) => ids.has(writes[index]?.id as string)) &&
      Number(before ?? Number.POSITIVE_INFINITY) * 1000 > search.sinceMs,
  );
  return undefined;
}
