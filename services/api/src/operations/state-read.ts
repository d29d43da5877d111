import {
  coversKey,
  ENVELOPE_BYTES_DEFAULT,
  type Input,
  MIB,
  type Output,
  Problem,
  RawJson,
  type Span,
  type SpanBounds,
  type StateRow,
  type StateVersion,
  scopeOf,
  spansOf,
  stateRows,
  walkVersions,
} from "@statekeel/schemas";
import { checkFence } from "../archive/fence.ts";
import type { Caller } from "../store/caller.ts";
import type { Reader } from "../store/reader.ts";
import type { Store } from "../store/store.ts";
import { limitOf, type Placed, pageOf, placeOf } from "./paging.ts";

const ABSENT = { state: null, revision: "" };

/** The log has lost a record that a row pointed to, which a purge since the row was read explains. */
export class Erased {}

/** One key's row, and the versions behind it. */
export class History {
  constructor(
    readonly row: StateRow,
    private readonly reader: Reader,
    private readonly caller: Caller,
  ) {}

  versions(mayHold: (bounds: SpanBounds) => boolean): AsyncGenerator<Span> {
    return walkVersions(spansOf(this.row.trail), this.row.floor, mayHold, (offset) => this.#fetch(offset));
  }

  /** The version that stood at a time, unless it is purged. */
  async versionAt(timeMs: number): Promise<Span | undefined> {
    return (await this.versions(({ timeMin }) => timeMin <= timeMs).next()).value;
  }

  /** Null unless the record at `offset` is a put of this key, and still stands in its history. */
  async envelopeAt(offset: number): Promise<Buffer | null> {
    const { row } = this;
    if (offset === row.offset && row.change !== "put") return null;
    if (offset === row.offset && row.payload?.bytes) return row.payload.bytes;
    if (offset < row.floor || offset > row.offset) return null;
    const read = async (): Promise<Buffer | null> => {
      const record = await this.reader.record(offset, this.caller);
      if (!record && offset === row.offset) throw new Erased();
      const isPut = record?.type === "StateVersion" && record.key === row.key && record.change === "put";
      return isPut ? (record.payload?.bytes ?? null) : null;
    };
    const bytesMax = offset === row.offset ? (row.payload?.size ?? 0) : ENVELOPE_BYTES_DEFAULT;
    return this.caller.fetch(bytesMax, read, (envelope) => envelope?.length ?? 0);
  }

  async #fetch(offset: number): Promise<StateVersion> {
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
    let offset: number | undefined = history.row.offset;
    if (revision != null) {
      offset = store.versionOf(revision);
    } else if (as_of != null) {
      offset = (await history.versionAt(Date.parse(as_of)))?.offset;
    } else if (seq != null) {
      offset = undefined;
      for await (const version of history.versions(({ seqMin, seqMax }) => seqMin <= seq && seq <= seqMax)) {
        if (version.change === "delete") continue;
        offset = version.offset;
        break;
      }
    }
    if (offset === undefined) return ABSENT;
    const envelope = await history.envelopeAt(offset);
    return envelope ? { state: new RawJson(envelope), revision: store.revisionOf(offset) } : ABSENT;
  };
  return withHistory(store, key, caller, (history) => {
    if (!history) return ABSENT;
    const { change, payload, offset } = history.row;
    const held = (seq ?? revision ?? as_of) == null && change === "put" && payload?.bytes;
    return held ? { state: new RawJson(held), revision: store.revisionOf(offset) } : search(history);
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
    for await (const { seq, offset, time, change, token } of history?.versions(
      ({ offsetMin }) => offsetMin < below,
    ) ?? []) {
      const item = {
        seq,
        revision: store.revisionOf(offset),
        time: new Date(time).toISOString(),
        token,
        deleted: change === "delete" || undefined,
        tombstone: change === "tombstone" || undefined,
      };
      if (found.push({ place: String(offset), item }) > limit) break;
    }
    const { items, cursor } = pageOf("history", [found], limit);
    return { versions: items, latest_only: store.isLatestOnly(input.key) || undefined, cursor };
  });
}
