import type { Identity, Stream } from "@statekeel/schemas";
import { Problem } from "@statekeel/schemas";

/** A cursor is the store's id, the stream, and the next offset in each partition. */

export function formatCursor({ store }: Identity, stream: Stream, positions: readonly number[]): string {
  return `${store}.${stream}.${positions.map((position) => position.toString(36)).join("-")}`;
}

export function parseCursor(
  cursor: string,
  { store }: Identity,
  stream: Stream,
  ends: readonly number[],
): number[] {
  const [, owner, of, offsets] =
    /^([\da-f-]{36})\.([a-z]+)\.([\da-z]{1,10}(?:-[\da-z]{1,10})*)$/.exec(cursor) ?? [];
  if (offsets === undefined)
    throw new Problem("bad_request", "Last-Event-ID is not an id that the feed gave out. Pass it on unchanged.");
  const positions = offsets.split("-").map((digits) => Number.parseInt(digits, 36));
  if (owner === store && of !== stream)
    throw new Problem("bad_request", 'Last-Event-ID is from another "stream". Keep the stream the same.');
  if (
    owner === store &&
    positions.length === ends.length &&
    positions.every((position, at) => position <= (ends[at] as number))
  )
    return positions;
  throw new Problem(
    "foreign_cursor",
    "Last-Event-ID is from another store, or from a longer copy of this one. Start again without it.",
  );
}
