import { randomBytes, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { handled, Refusal } from "@statekeel/base";
import { EntryMaker, genesisFor, openEmbeddedLog, type SparsePartition } from "@statekeel/log";
import {
  CHAIN_TABLES,
  correctedTime,
  decodeRow,
  type PrincipalRow,
  type RowKey,
  subjectOf,
  type TaskRow,
} from "@statekeel/machine";
import { Stepper } from "@statekeel/projection";
import {
  type ChainKind,
  type ChainTrace,
  encodeRecord,
  type Hole,
  type Link,
  type LogRecord,
  MIB,
  type Purged,
} from "@statekeel/schemas";
import { openEmbeddedViews, type View } from "@statekeel/views";
import { OwnPurges } from "./own-purges.ts";
import { removingAfter } from "./scratch.ts";
import { type CoverOptions, coverOf, Selection } from "./selection.ts";
import { download, type Frame, type Remote, type Source, sourceOf } from "./source.ts";
import { placeIfFree } from "./target.ts";

export interface ReplayOptions extends CoverOptions {
  until: number;
  into: string;
}

const PENDING_BYTES_MAX = 2 * MIB;

const hasGaps = (record: LogRecord): record is Purged | ChainTrace =>
  record.type === "Purged" ? record.chains.length > 0 : record.type === "ChainTrace" && !record.salt;

/** One partition of the new store. Its records keep their offsets, by which they point to each other. */
class Copy {
  #flushing: Promise<void> = Promise.resolve();
  readonly #keys = new EntryMaker();
  /** The chains that began again after the moment. What happened to them then is not about the chain that stood. */
  readonly restarted = new Set<string>();
  #frames: Pick<Frame, "record" | "bytes">[] = [];

  constructor(
    private readonly partition: SparsePartition,
    private readonly view: View,
    private readonly stepper: Stepper,
  ) {}

  add(record: LogRecord, bytes: Buffer = Buffer.from(encodeRecord(record))): void {
    this.#frames.push({ record, bytes });
  }

  /** A later purge still takes its victims. But its gaps beyond where a chain then ended would read as a break. */
  async asItBearsOnThePast(record: Purged | ChainTrace): Promise<LogRecord> {
    await this.flush();
    if (record.type === "ChainTrace") return { ...record, holes: (await this.#clipped(record))?.holes ?? [] };
    const chains = await Promise.all(record.chains.map((victim) => this.#clipped(victim)));
    return { ...record, chains: chains.filter((victim) => victim !== undefined) };
  }

  async #clipped<Gaps extends { of: ChainKind; id: string; holes: Hole[] }>(
    gaps: Gaps,
  ): Promise<(Gaps & { head: Link }) | undefined> {
    const key: RowKey<TaskRow | PrincipalRow> = CHAIN_TABLES[gaps.of].summaries.key(gaps.id);
    const head = decodeRow(key, (await this.view.get([key])).values[0])?.chain.head;
    const holes = gaps.holes.filter(({ from }) => head && from <= head.seq);
    return head && holes.length > 0 && !this.restarted.has(gaps.id) ? { ...gaps, head, holes } : undefined;
  }

  flush(): Promise<void> {
    const frames = this.#frames.splice(0);
    this.#flushing = this.#flushing.then(() => this.#store(frames));
    return this.#flushing;
  }

  async #store(frames: Pick<Frame, "record" | "bytes">[]): Promise<void> {
    const records = frames.map(({ record }) => record);
    const next = (records.at(-1)?.head.offset ?? -1) + 1;
    if (next === 0) return;
    const entries = frames.map(({ record: { head }, bytes }) => ({
      offset: head.offset,
      key: this.#keys.key(head.offset),
      value: bytes,
    }));
    await Promise.all([
      this.partition.place(entries),
      this.stepper.step({ records, next, end: next, gaps: false }),
    ]);
  }
}

async function copyInto(
  folder: string,
  { opening, frames }: Source,
  untilMs: number,
  selection: Selection,
): Promise<number> {
  // A store of its own, so that no revision or cursor of the original means anything here.
  const identity = {
    store: randomUUID(),
    partitions: opening.partitions,
    salt: opening.salt,
    secret: randomBytes(24).toString("base64url"),
  };
  const log = await openEmbeddedLog(folder, identity.partitions, true);
  const views = openEmbeddedViews(folder, true);
  const copies: Copy[] = [];
  for (const partition of log.partitions) {
    const view = views.view(partition.shard);
    const copy = new Copy(partition, view, await Stepper.open(view, identity.store));
    copy.add(genesisFor(partition.shard, identity, opening.time));
    copies.push(copy);
  }

  const flushAll = (): Promise<unknown> => Promise.all(copies.map((copy) => copy.flush()));
  const flushing: Promise<unknown>[] = [Promise.resolve(), Promise.resolve()];
  const ownPurges = selection.whole ? undefined : new OwnPurges(selection.owners.keys());
  let [count, pending] = [0, 0];
  for await (const some of frames) {
    for (const { shard, record: sent, bytes } of some) {
      const record = selection.keeps(sent) && (ownPurges ? ownPurges.narrow(sent) : sent);
      if (!record) continue;
      const copy = copies[shard] as Copy;
      const isLater = correctedTime(opening.corrections[shard] ?? [], record.head) > untilMs;
      if (subjectOf(record)) count++;
      if (isLater && record.type === "ChainRestarted") copy.restarted.add(record.id);
      else if (isLater && hasGaps(record)) copy.add(await copy.asItBearsOnThePast(record));
      else copy.add(record, record === sent ? bytes : undefined);
      pending += bytes.length;
    }
    if (pending < PENDING_BYTES_MAX) continue;
    // The next records are read and folded while these reach the disk.
    await flushing.shift();
    flushing.push(handled(flushAll()));
    pending = 0;
  }
  await flushAll();
  await Promise.all([log.close(), views.close()]);
  return count;
}

/** Both files or neither, since views beside another store's log would keep it from starting. */
function placeStore(from: string, into: string): void {
  const placed: string[] = [];
  for (const file of ["log.mdb", "views.mdb"]) {
    if (!placeIfFree(join(from, file), join(into, file))) {
      for (const path of placed) rmSync(path);
      throw new Refusal(`${join(into, file)} appeared during the replay. Give --into a new folder.`);
    }
    placed.push(join(into, file));
  }
}

/** Says how many of users' records it copied. */
export async function replayStore(
  { connection, progress }: Remote,
  options: ReplayOptions,
): Promise<{ count: number; remarks: string[] }> {
  const { until, into } = options;
  if (statSync(into, { throwIfNoEntry: false })?.isFile())
    throw new Refusal(`${into} is a file. Give --into a new folder.`);
  const [occupant] = existsSync(into) ? readdirSync(into) : [];
  if (occupant) throw new Refusal(`${into} is not empty: it holds ${occupant}. Give --into a new folder.`);
  const source = await sourceOf(download(connection, { until, ...coverOf(options) }), progress);
  mkdirSync(into, { recursive: true });
  // The files take their places only when they are whole.
  const partial = mkdtempSync(join(into, ".partial-"));
  return removingAfter(partial, async () => {
    const selection = new Selection(options, source.opening);
    const count = await copyInto(partial, source, until, selection);
    const remarks = selection.conclude();
    placeStore(partial, into);
    return { count, remarks };
  });
}
