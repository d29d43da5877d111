import { closeSync, writeFileSync } from "node:fs";
import { Readable } from "node:stream";
import { changeOf, LatePurges, publicSalt } from "@statekeel/machine";
import { EXPORT_FORMAT, EXPORT_VERSION } from "@statekeel/schemas";
import { ChainLines } from "./chain-lines.ts";
import { ChecksumWriter } from "./checksums.ts";
import { download, type ExportStream, type Frame, type Remote, sourceOf } from "./export-stream.ts";
import { OwnerNames } from "./owner-names.ts";
import { openScratch, readScratch } from "./scratch.ts";
import { type CoverageOptions, coverageOf, Selection } from "./selection.ts";
import type { Target } from "./target.ts";

/** What a file holds, and how it ends. */
export interface FileLayout {
  format: string;
  /** Whether a line of this type is wanted. */
  holds(type: string): boolean;
  closing(writer: ChecksumWriter): Record<string, unknown>;
}

export const EXPORT_LAYOUT: FileLayout = {
  format: EXPORT_FORMAT,
  holds: () => true,
  closing: ({ counts, sum }) => ({ type: "manifest", counts: { ...counts, header: undefined }, digest: sum }),
};

async function* blocks(
  { opening, frames }: ExportStream,
  selection: Selection,
  owners: OwnerNames,
  layout: FileLayout,
  folder: string,
  keeps: (frame: Frame) => boolean,
  writer: ChecksumWriter,
): AsyncGenerator<Buffer> {
  const { whole, cover } = selection;
  const chains = new ChainLines(folder, opening, selection);

  writer.add({
    type: "header",
    format: layout.format,
    version: EXPORT_VERSION,
    store: opening.store,
    // The store's own salt would let the holder of a part test guesses against everyone's purged names.
    salt: (whole ? opening : publicSalt(opening)).salt,
    time: new Date(opening.time).toISOString(),
    ...cover,
  });
  for await (const some of frames) {
    for (const frame of some) {
      const { record, partitionIndex } = frame;
      if (!keeps(frame) || !selection.keeps(record)) continue;
      chains.note(frame);
      // A purge's counts are of the whole store.
      if (record.type === "Purged" && !(whole && record.purge)) continue;
      const change = changeOf(record, opening.corrections[partitionIndex] ?? [], layout.holds("put"));
      if (!change || !layout.holds(change.type as string)) continue;
      change.owner = owners.ownerOf(record);
      if (record.type === "CallMade" && record.call.request_id && !record.requestKey)
        change.reused_request_id = true;
      writer.add(change);
    }
    yield* writer.full.splice(0);
  }
  for (const line of chains.lines()) {
    if (layout.holds(line.type as string)) writer.add(line);
    if (writer.full.length > 0) yield* writer.full.splice(0);
  }
  writer.add(layout.closing(writer));
  writer.flush();
  yield* writer.full;
}

export interface Written {
  /** Of the lines, by type. */
  counts: Record<string, number>;
  /** What the user must be told. */
  remarks: string[];
}

/**
 * Writes a file from a live store. The store's answer is
 * also kept aside, so that the file can be written again without what was purged meanwhile.
 */
export async function writeFromStore(
  { connection, progress }: Remote,
  target: Target,
  options: CoverageOptions,
  layout: FileLayout = EXPORT_LAYOUT,
): Promise<Written> {
  const { folder } = target;
  const spool = openScratch(folder);
  async function* spooled(): AsyncGenerator<Buffer> {
    for await (const chunk of download(connection, {
      ...coverageOf(options),
      chains: layout.holds("put") ? undefined : true,
    })) {
      writeFileSync(spool, chunk);
      yield chunk;
    }
  }

  const live = await sourceOf(spooled(), progress);
  const latePurges = new LatePurges(live.opening.salt);
  let selection = new Selection(options, live.opening);
  const owners = new OwnerNames(live.opening, selection.owners);
  const noting = ({ partitionIndex, record }: Frame): boolean => {
    if (record.header.offset >= (live.opening.ends[partitionIndex] as number)) latePurges.note(record);
    owners.note(record);
    return true;
  };
  let writer = new ChecksumWriter();
  let draft = await target.draft(blocks(live, selection, owners, layout, folder, noting, writer));
  if (latePurges.any || owners.incomplete) {
    closeSync(draft);
    const again = await sourceOf(Readable.from(readScratch(spool), { objectMode: false }), progress);
    [writer, selection] = [new ChecksumWriter(), new Selection(options, live.opening)];
    draft = await target.draft(
      blocks(again, selection, owners, layout, folder, ({ record }) => !latePurges.takes(record), writer),
    );
  }
  // First, so that the disk never holds three copies.
  closeSync(spool);
  const remarks = selection.conclude();
  await target.deliver(draft);
  return { counts: writer.counts, remarks };
}
