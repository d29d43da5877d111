import { closeSync, writeFileSync } from "node:fs";
import { Readable } from "node:stream";
import type { Cover } from "@statekeel/schemas";
import { changeOf, coversAll, EXPORT_FORMAT, EXPORT_VERSION, idOf } from "@statekeel/schemas";
import type { RemoteOptions } from "../remote/commands.ts";
import { openConnection } from "../remote/connect.ts";
import { ChainLines } from "./chain-lines.ts";
import { describeCounts } from "./read.ts";
import { Retractions } from "./retractions.ts";
import { openScratch, readScratch } from "./scratch.ts";
import { Sealer } from "./sealed.ts";
import type { Frame, Source } from "./source.ts";
import { download, sourceOf } from "./source.ts";
import { Target } from "./target.ts";

export interface CoverOptions extends RemoteOptions {
  prefix?: string;
  principal?: string;
}

/** What a file holds, and how it ends. */
export interface Layout {
  format: string;
  /** Whether a line of this type is wanted. */
  holds(type: string): boolean;
  closing(sealer: Sealer): Record<string, unknown>;
}

export const EXPORT_LAYOUT: Layout = {
  format: EXPORT_FORMAT,
  holds: () => true,
  closing: ({ counts, sum }) => ({ type: "manifest", counts: { ...counts, header: undefined }, digest: sum }),
};

async function* blocks(
  source: Source,
  cover: Cover,
  layout: Layout,
  folder: string,
  keeps: (frame: Frame) => boolean,
  sealer: Sealer,
): AsyncGenerator<Buffer> {
  const { store, salt, time } = source.opening;
  const whole = coversAll(cover);
  const chains = new ChainLines(folder);
  if (cover.principal !== null) chains.name("calls", idOf({ salt }, cover.principal), cover.principal);

  sealer.add({
    type: "header",
    format: layout.format,
    version: EXPORT_VERSION,
    store,
    salt,
    time: new Date(time).toISOString(),
    ...cover,
  });
  for await (const frames of source.frames) {
    for (const { record } of frames.filter(keeps)) {
      chains.note(record);
      // A purge's counts are of the whole store.
      const change = (whole || record.type !== "Purged") && changeOf(record);
      if (change && layout.holds(change.type as string)) sealer.add(change);
    }
    yield* sealer.full.splice(0);
  }
  for (const line of chains.lines()) {
    // A purged task does not say whose it was, so any of them may be this principal's.
    if ((whole || line.name !== undefined || line.type === "purged_task") && layout.holds(line.type as string))
      sealer.add(line);
    if (sealer.full.length > 0) yield* sealer.full.splice(0);
  }
  sealer.add(layout.closing(sealer));
  sealer.flush();
  yield* sealer.full;
}

/**
 * Writes a file from a live store, and returns how many lines of each type it has. The store's answer is
 * also kept aside, so that the file can be written again without what was purged meanwhile.
 */
export async function writeFromStore(
  target: Target,
  options: CoverOptions,
  layout: Layout,
): Promise<Record<string, number>> {
  const cover = { prefix: options.prefix ?? null, principal: options.principal ?? null };
  const { folder } = target;
  const spool = openScratch(folder);
  async function* spooled(): AsyncGenerator<Buffer> {
    for await (const chunk of download(openConnection(options), {
      ...cover,
      chains: layout.holds("put") ? undefined : true,
    })) {
      writeFileSync(spool, chunk);
      yield chunk;
    }
  }

  const retractions = new Retractions();
  const live = await sourceOf(spooled());
  const noting = ({ shard, record }: Frame): boolean => {
    if (record.head.offset >= (live.opening.ends[shard] as number)) retractions.note(record);
    return true;
  };
  let sealer = new Sealer();
  let draft = await target.draft(blocks(live, cover, layout, folder, noting, sealer));
  if (retractions.any) {
    closeSync(draft);
    const again = await sourceOf(Readable.from(readScratch(spool), { objectMode: false }));
    sealer = new Sealer();
    draft = await target.draft(
      blocks(again, cover, layout, folder, ({ record }) => !retractions.takes(record), sealer),
    );
  }
  // First, so that the disk never holds three copies.
  closeSync(spool);
  await target.deliver(draft);
  return sealer.counts;
}

export async function exportStore(path: string, options: CoverOptions & { force?: boolean }): Promise<void> {
  const ifTaken = "Choose another name, or add --force to replace it.";
  const target = new Target(path, { replace: options.force ?? false, ifTaken });
  target.say(`Exported ${describeCounts(await writeFromStore(target, options, EXPORT_LAYOUT))} to ${target.name}.`);
}
