import {
  correctedTime,
  type HeldLayer,
  type LocalRevision,
  layerOf,
  offsetOf,
  offsetOfOrdinal,
  type PayloadRef,
  type RowKey,
  revisionOf,
  type StateRow,
  spansOf,
  walkVersions,
} from "@statekeel/machine";
import {
  type Correction,
  ENVELOPE_BYTES_DEFAULT,
  MIB,
  type Span,
  type SpanBounds,
  type StateVersion,
} from "@statekeel/schemas";
import type { Caller } from "./caller.ts";
import type { PartitionReader } from "./partition-reader.ts";
import { latestPayload, payloadOfVersion } from "./payloads.ts";

/** The log has lost a record that a row pointed to, which a purge since the row was read explains. */
export class RecordGoneError {}

function found(payload: Buffer | undefined): Buffer {
  if (!payload) throw new RecordGoneError();
  return payload;
}

/** One key's row, and the versions behind it. */
export class History {
  constructor(
    readonly rowKey: RowKey<StateRow>,
    readonly row: StateRow,
    readonly reader: PartitionReader,
    private readonly caller: Caller,
  ) {}

  versions(mayHold: (bounds: SpanBounds) => boolean): AsyncGenerator<Span> {
    return walkVersions(spansOf(this.row.frontier), this.row.floor, mayHold, (offset) => this.record(offset));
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
  async envelopeOf(localRevision: LocalRevision): Promise<Buffer | null> {
    const { row } = this;
    const offset = offsetOf(localRevision) ?? -1;
    if (offset === row.offset && (row.change !== "put" || localRevision !== revisionOf(row))) return null;
    if (offset < row.floor || offset > row.offset) return null;
    if (offset === row.offset) return this.latestPayload();
    const { reader, caller } = this;
    const read = async (): Promise<Buffer | null> => {
      const record = await reader.record(offset, caller);
      const isPut = record?.type === "StateVersion" && record.key === row.key && record.change === "put";
      return isPut && revisionOf(record.header) === localRevision ? this.payloadOf(record) : null;
    };
    return caller.memory.fetch(ENVELOPE_BYTES_DEFAULT, read, (envelope) => envelope?.length ?? 0);
  }

  /** The latest version must be a put or a tombstone. */
  async latestPayload(): Promise<Buffer> {
    const { rowKey, row } = this;
    return found(
      await latestPayload(
        this.reader,
        { rowKey, ref: row.payload as PayloadRef, rebases: row.rebases },
        this.caller,
      ),
    );
  }

  /** Of one of the key's puts or tombstones. */
  async payloadOf(record: StateVersion): Promise<Buffer> {
    return found(await payloadOfVersion(this.reader, layerOf(record) as HeldLayer, this.row.rebases, this.caller));
  }

  /** The ordinal of the last version below an offset, if one is left. */
  async numberOfLastBelow(offset: number): Promise<number | undefined> {
    const { value: last } = await this.versions(({ offsetMin }) => offsetMin < offset).next();
    return last && (await this.record(last.offset)).ordinal;
  }

  /** The version with this ordinal, which must not be purged. */
  async numbered(ordinal: number): Promise<StateVersion> {
    const { frontier, ordinal: last } = this.row;
    return this.record(await offsetOfOrdinal(spansOf(frontier), last, ordinal, (offset) => this.record(offset)));
  }

  async record(offset: number): Promise<StateVersion> {
    const record = await this.caller.memory.fetch(
      MIB,
      () => this.reader.record(offset, this.caller),
      () => 0,
    );
    if (record?.type !== "StateVersion") throw new RecordGoneError();
    return record;
  }
}
