import {
  correctedTime,
  type LocalRevision,
  offsetOf,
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

/** The log has lost a record that a row pointed to, which a purge since the row was read explains. */
export class RecordGoneError {}

/** One key's row, and the versions behind it. */
export class History {
  constructor(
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
    if (offset === row.offset && row.payload?.bytes) return row.payload.bytes;
    if (offset < row.floor || offset > row.offset) return null;
    const read = async (): Promise<Buffer | null> => {
      const record = await this.reader.record(offset, this.caller);
      if (!record && offset === row.offset) throw new RecordGoneError();
      const isPut = record?.type === "StateVersion" && record.key === row.key && record.change === "put";
      return isPut && revisionOf(record.header) === localRevision ? (record.payload?.bytes ?? null) : null;
    };
    const bytesMax = offset === row.offset ? (row.payload?.size ?? 0) : ENVELOPE_BYTES_DEFAULT;
    return this.caller.memory.fetch(bytesMax, read, (envelope) => envelope?.length ?? 0);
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
