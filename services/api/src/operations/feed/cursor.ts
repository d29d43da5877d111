import { termsBelow } from "@statekeel/machine";
import { type Identity, type LogRecord, Problem, type Stream } from "@statekeel/schemas";
import type { Caller } from "../../store/caller.ts";
import type { PartitionReader } from "../../store/partition-reader.ts";
import { Scan } from "../../store/scan.ts";

/**
 * A cursor is the store's id, the stream, the next offset in each partition, and the epoch of the term that
 * came last below each. A log that was restored from a copy has other epochs from where the copy ended.
 */

/** How far a reader has come in one partition. */
export interface ResumePoint {
  offset: number;
  epoch: number;
}

export const START: ResumePoint = { offset: 0, epoch: 0 };

/** The point after some records. The record that begins a term is never compacted away. */
export function advance(from: ResumePoint, records: readonly LogRecord[], next: number): ResumePoint {
  return { offset: next, epoch: records.at(-1)?.header.epoch ?? from.epoch };
}

export async function resumePointAt(reader: PartitionReader, offset: number, caller: Caller): Promise<ResumePoint> {
  const { value: terms } = await new Scan(reader, offset, caller).entries(termsBelow(offset), 1).next();
  return { offset, epoch: terms?.[0]?.row.epoch ?? 0 };
}

export function formatCursor({ store }: Identity, stream: Stream, resumePoints: readonly ResumePoint[]): string {
  const joined = (field: keyof ResumePoint): string =>
    resumePoints.map((resumePoint) => resumePoint[field].toString(36)).join("-");
  return `${store}.${stream}.${joined("offset")}.${joined("epoch")}`;
}

const NUMBERS = "[\\da-z]{1,10}(?:-[\\da-z]{1,10})*";
const CURSOR = new RegExp(`^([\\da-f-]{36})\\.([a-z]+)\\.(${NUMBERS})(?:\\.(${NUMBERS}))?$`);

const numbersIn = (text: string): number[] => text.split("-").map((digits) => Number.parseInt(digits, 36));

/** Throws a `Problem` unless the cursor names a place in this very log. `ends` are the partitions' own. */
export async function parseCursor(
  cursor: string,
  { store }: Identity,
  stream: Stream,
  readers: readonly PartitionReader[],
  ends: readonly number[],
  caller: Caller,
): Promise<ResumePoint[]> {
  const [, owner, of, offsetText, epochText = "0"] = CURSOR.exec(cursor) ?? [];
  if (offsetText === undefined)
    throw new Problem("bad_request", "Last-Event-ID is not an id that the feed gave out. Pass it on unchanged.");
  if (owner === store && of !== stream)
    throw new Problem("bad_request", 'Last-Event-ID is from another "stream". Keep the stream the same.');
  const [offsets, epochs] = [numbersIn(offsetText), numbersIn(epochText)];
  if (
    owner === store &&
    offsets.length === ends.length &&
    offsets.every((offset, at) => offset <= (ends[at] as number))
  ) {
    const resumePoints = await Promise.all(
      readers.map((reader, at) => resumePointAt(reader, offsets[at] as number, caller)),
    );
    if (resumePoints.every(({ epoch }, at) => epoch === (epochs[at] ?? 0))) return resumePoints;
  }
  throw new Problem(
    "foreign_cursor",
    "Last-Event-ID is from another store, or from before this one was restored from a copy. Start again without it.",
  );
}
