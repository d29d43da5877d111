import {
  type Correction,
  correctedTime,
  coversKey,
  ENVELOPE_BYTES_DEFAULT,
  type Input,
  MIB,
  type Output,
  offsetOf,
  Problem,
  RawJson,
  type Span,
  type SpanBounds,
  type StateRow,
  type StateVersion,
  scopeOf,
  spansOf,
  stateRows,
  type Version,
  versionOf,
  walkVersions,
} from "@statekeel/schemas";
import { checkFence } from "../archive/fence.ts";
import type { Caller } from "../store/caller.ts";
import type { Reader } from "../store/reader.ts";
import type { Store } from "../store/store.ts";
import { correctionsIn } from "../store/time.ts";
import { limitOf, type Placed, pageOf, placeOf } from "./paging.ts";

const ABSENT = { state: null, revision: "" };

/** The log has lost a record that a row pointed to, which a purge since the row was read explains. */
export class Erased {}

/** One key's row, and the versions behind it. */
export class History {
  constructor(
    readonly row: StateRow,
    readonly reader: Reader,
    private readonly caller: Caller,
  ) {}

  versions(mayHold: (bounds: SpanBounds) => boolean): AsyncGenerator<Span> {
    return walkVersions(spansOf(this.row.trail), this.row.floor, mayHold, (offset) => this.record(offset));
  }

  /** The version that stood at a time, unless it is purged. */
  async versionAt(timeMs: number, corrections: readonly Correction[]): Promise<Span | undefined> {
    return (
      await this.versions(
        ({ offsetMin, timeMin }) => correctedTime(corrections, { offset: offsetMin, time: timeMin }) <= timeMs,
      ).next()
    ).value;
  }

  /** Null unless the version is a put of this key, and still stands in its history. */
  async envelopeOf(version: Version): Promise<Buffer | null> {
    const { row } = this;
    const offset = offsetOf(version) ?? -1;
    if (offset === row.offset && (row.change !== "put" || version !== versionOf(row))) return null;
    if (offset === row.offset && row.payload?.bytes) return row.payload.bytes;
    if (offset < row.floor || offset > row.offset) return null;
    const read = async (): Promise<Buffer | null> => {
      const record = await this.reader.record(offset, this.caller);
      if (!record && offset === row.offset) throw new Erased();
      const isPut = record?.type === "StateVersion" && record.key === row.key && record.change === "put";
      return isPut && versionOf(record.head) === version ? (record.payload?.bytes ?? null) : null;
    };
    const bytesMax = offset === row.offset ? (row.payload?.size ?? 0) : ENVELOPE_BYTES_DEFAULT;
    return this.caller.fetch(bytesMax, read, (envelope) => envelope?.length ?? 0);
  }

  async record(offset: number): Promise<StateVersion> {
    const record = await this.caller.fetch(
      MIB,
      () => this.reader.record(offset, this.caller),
      () => 0,
    );
    if (record?.type !== "StateVersion") throw new Erased();
    return record;
  }
}

async function withHistory<T>(
  store: Store,
  key: string,
  caller: Caller,
  read: (history: History | null) => T | Promise<T>,
): Promise<T> {
  const { reader } = store.partition("envelopes", scopeOf(key));
  for (let floor = -1; ; ) {
    const row = await reader.row(stateRows.key(store.idOf(key)), caller);
    checkFence(caller, (job) => coversKey(job, key));
    if (row?.floor === floor)
      throw new Problem("unavailable", "The log has lost a version of this key that nobody purged.");
    try {
      return await read(row && new History(row, reader, caller));
    } catch (error) {
      if (!(error instanceof Erased) || !row) throw error;
      floor = row.floor;
    }
  }
}

export function getState(
  store: Store,
  { key, seq, revision, as_of }: Input<"state.get">,
  caller: Caller,
): Promise<Output<"state.get">> {
  const search = async (history: History): Promise<Output<"state.get">> => {
    let found: Span | StateRow | undefined = history.row;
    if (as_of != null) {
      found = await history.versionAt(Date.parse(as_of), await correctionsIn(history.reader, caller));
    } else if (seq != null) {
      found = undefined;
      for await (const span of history.versions(({ seqMin, seqMax }) => seqMin <= seq && seq <= seqMax)) {
        if (span.change === "delete") continue;
        found = span;
        break;
      }
    }
    if (!found) return ABSENT;
    const version = (revision && store.versionIn(revision)) || versionOf(found);
    const envelope = await history.envelopeOf(version);
    return envelope ? { state: new RawJson(envelope), revision: store.revisionOf(version) } : ABSENT;
  };
  return withHistory(store, key, caller, (history) => {
    if (!history) return ABSENT;
    const { row } = history;
    const held = (seq ?? as_of) == null && !revision && row.change === "put" && row.payload?.bytes;
    return held ? { state: new RawJson(held), revision: store.revisionOf(versionOf(row)) } : search(history);
  });
}

export function stateHistory(
  store: Store,
  input: Input<"state.history">,
  caller: Caller,
): Promise<Output<"state.history">> {
  const limit = limitOf(input);
  const below = Number(placeOf("history", input, /^\d+$/) ?? Number.POSITIVE_INFINITY);
  return withHistory(store, input.key, caller, async (history) => {
    const found: Placed<Output<"state.history">["versions"][number]>[] = [];
    const corrections = history ? await correctionsIn(history.reader, caller) : [];
    for await (const span of history?.versions(({ offsetMin }) => offsetMin < below) ?? []) {
      const { seq, offset, change, token } = span;
      const item = {
        seq,
        revision: store.revisionOf(versionOf(span)),
        time: new Date(correctedTime(corrections, span)).toISOString(),
        token,
        deleted: change === "delete" || undefined,
        tombstone: change === "tombstone" || undefined,
      };
      if (found.push({ place: String(offset), item }) > limit) break;
    }
    const { items, cursor } = pageOf("history", [found], limit);
    return {
      versions: items,
      latest_only: store.isLatestOnly({ key: input.key, kind: history?.row.kind ?? "" }) || undefined,
      cursor,
    };
  });
}
