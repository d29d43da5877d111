import { present } from "@statekeel/base";
import type { Connection } from "@statekeel/client/connection";
import { CREDENTIAL_KIND } from "@statekeel/machine";
import {
  type ClosingNote,
  decodeRecord,
  FRAME_PREFIX_BYTES,
  type LogRecord,
  MIB,
  NOTE,
  type OpeningNote,
} from "@statekeel/schemas";
import type { ProgressListener } from "./progress.ts";

export interface Frame {
  partitionIndex: number;
  record: LogRecord;
  bytes: Buffer;
}

/** Splits bytes into frames, and checks that the last says that all is well. */
async function* framesOf(
  chunks: AsyncIterable<Buffer>,
  onOpening: (note: OpeningNote) => void,
): AsyncGenerator<Frame[]> {
  let [held, size, needed]: [Buffer[], number, number] = [[], 0, FRAME_PREFIX_BYTES];
  let closing: ClosingNote = { ok: false, detail: "The store's answer was cut short." };
  for await (const chunk of chunks) {
    held.push(chunk);
    size += chunk.length;
    if (size < needed) continue;
    const bytes = Buffer.concat(held);
    const frames: Frame[] = [];
    let at = 0;
    for (; ; at += needed) {
      needed = FRAME_PREFIX_BYTES + (at + FRAME_PREFIX_BYTES <= size ? bytes.readUInt32BE(at) : 0);
      if (at + needed > size) break;
      const [partitionIndex, body] = [
        bytes.readUInt16BE(at + 4),
        bytes.subarray(at + FRAME_PREFIX_BYTES, at + needed),
      ];
      const note = partitionIndex === NOTE && JSON.parse(body.toString());
      if (!note) frames.push({ partitionIndex, record: decodeRecord(body), bytes: body });
      else if ("ok" in note) closing = note;
      else onOpening(note);
    }
    [held, size] = [[bytes.subarray(at)], size - at];
    yield frames;
  }
  if (!closing.ok) throw Object.assign(new Error(closing.detail), { code: "unavailable" });
}

export interface ExportStream {
  opening: OpeningNote;
  frames: AsyncIterable<Frame[]>;
}

/** Reads the frames of an export, and shows how far they have come. */
export async function sourceOf(chunks: AsyncIterable<Buffer>, progress: ProgressListener): Promise<ExportStream> {
  let opening: OpeningNote | undefined;
  const rest = framesOf(chunks, (note) => {
    // An API that forwards to 0.2.0 during an upgrade gives neither of these.
    opening = { ...{ corrections: {}, latestOnlyKinds: [CREDENTIAL_KIND] }, ...note };
  });
  const first = (await rest.next()).value as Frame[];
  const { ends } = present(opening, "the opening note");
  const total = Object.values(ends).reduce((sum, end) => sum + end, 0);

  async function* frames(): AsyncGenerator<Frame[]> {
    const reached: number[] = [];
    try {
      yield first;
      for await (const some of rest) {
        yield some;
        for (const { partitionIndex, record } of some) reached[partitionIndex] = record.header.offset;
        progress.show(
          "reading the log",
          reached.reduce((sum, offset) => sum + offset, 0),
          total,
        );
      }
    } finally {
      progress.clear();
    }
  }
  return { opening: opening as OpeningNote, frames: frames() };
}

export function download(connection: Connection, query: Record<string, unknown>): AsyncGenerator<Buffer> {
  return connection.stream("export", { method: "GET", query, highWaterMark: MIB });
}

/** A running store, and who hears how the work on it goes. */
export interface Remote {
  connection: Connection;
  progress: ProgressListener;
}
