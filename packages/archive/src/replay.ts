import { randomBytes, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { FatalError, handled } from "@statekeel/base";
import { EntryEncoder, genesisFor, openEmbeddedLog, type SparsePartition } from "@statekeel/log";
import {
  CHAIN_TABLES,
  correctedTime,
  decodeRow,
  isChange,
  type PrincipalRow,
  type RowKey,
  type TaskRow,
} from "@statekeel/machine";
import { ViewUpdater } from "@statekeel/projection";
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
import { download, type ExportStream, type Frame, type Remote, sourceOf } from "./export-stream.ts";
import { OwnPurges } from "./own-purges.ts";
import { removingAfter } from "./scratch.ts";
import { type CoverageOptions, coverageOf, Selection } from "./selection.ts";
import { placeIfFree } from "./target.ts";

export interface ReplayOptions extends CoverageOptions {
  until: number;
  into: string;
}

const PENDING_BYTES_MAX = 2 * MIB;

const hasHoles = (record: LogRecord): record is Purged | ChainTrace =>
  record.type === "Purged" ? record.chains.length > 0 : record.type === "ChainTrace" && !record.salt;

/** One partition of the new store. Its records keep their offsets, by which they point to each other. */
class Copy {
  #flushing: Promise<void> = Promise.resolve();
  readonly #keys = new EntryEncoder();
  /** The chains that began again after the moment. What happened to them then is not about the chain that stood. */
  readonly restarted = new Set<string>();
  #frames: Pick<Frame, "record" | "bytes">[] = [];

  constructor(
    private readonly partition: SparsePartition,
    private readonly view: View,
    private readonly updater: ViewUpdater,
  ) {}

  add(record: LogRecord, bytes: Buffer = Buffer.from(encodeRecord(record))): void {
    this.#frames.push({ record, bytes });
  }

  /** A later purge still takes its victims. But its holes beyond where a chain then ended would read as a break. */
  async asItBearsOnThePast(record: Purged | ChainTrace): Promise<LogRecord> {
    await this.flush();
    if (record.type === "ChainTrace") return { ...record, holes: (await this.#clipped(record))?.holes ?? [] };
    const chains = await Promise.all(record.chains.map((victim) => this.#clipped(victim)));
    return { ...record, chains: chains.filter((victim) => victim !== undefined) };
  }

  async #clipped<Holed extends { of: ChainKind; id: string; holes: Hole[] }>(
    holed: Holed,
  ): Promise<(Holed & { head: Link }) | undefined> {
    const key: RowKey<TaskRow | PrincipalRow> = CHAIN_TABLES[holed.of].summaries.key(holed.id);
    const head = decodeRow(key, (await this.view.get([key])).values[0])?.chain.head;
    const holes = holed.holes.filter(({ from }) => head && from <= head.seq);
    return head && holes.length > 0 && !this.restarted.has(holed.id) ? { ...holed, head, holes } : undefined;
  }

  flush(): Promise<void> {
    const frames = this.#frames.splice(0);
    this.#flushing = this.#flushing.then(() => this.#store(frames));
    return this.#flushing;
  }

  async #store(frames: Pick<Frame, "record" | "bytes">[]): Promise<void> {
    const records = frames.map(({ record }) => record);
    const next = (records.at(-1)?.header.offset ?? -1) + 1;
    if (next === 0) return;
    const entries = frames.map(({ record: { header }, bytes }) => ({
      offset: header.offset,
      key: this.#keys.key(header.offset),
      value: bytes,
    }));
    await Promise.all([
      this.partition.place(entries),
      this.updater.advance({ records, next, end: next, compacted: false }),
    ]);
  }
}

async function copyInto(
  folder: string,
  { opening, frames }: ExportStream,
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
    const view = views.view(partition.id);
    const copy = new Copy(partition, view, await ViewUpdater.open(view, identity.store));
    copy.add(genesisFor(partition.id, identity, opening.time));
    copies.push(copy);
  }

  const flushAll = (): Promise<unknown> => Promise.all(copies.map((copy) => copy.flush()));
  const flushing: Promise<unknown>[] = [Promise.resolve(), Promise.resolve()];
  const ownPurges = selection.whole ? undefined : new OwnPurges(selection.owners.keys());
  let [count, pending] = [0, 0];
  for await (const some of frames) {
    for (const { partitionIndex, record: sent, bytes } of some) {
      const record = selection.keeps(sent) && (ownPurges ? ownPurges.narrow(sent) : sent);
      if (!record) continue;
      const copy = copies[partitionIndex] as Copy;
      const isLater = correctedTime(opening.corrections[partitionIndex] ?? [], record.header) > untilMs;
      if (isChange(record)) count++;
      if (isLater && record.type === "ChainRestarted") copy.restarted.add(record.id);
      else if (isLater && hasHoles(record)) copy.add(await copy.asItBearsOnThePast(record));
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
      throw new FatalError(`${join(into, file)} appeared during the replay. Give --into a new folder.`);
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
    throw new FatalError(`${into} is a file. Give --into a new folder.`);
  const [existingData] = existsSync(into) ? readdirSync(into) : [];
  if (existingData)
    throw new FatalError(`${into} is not empty: it holds ${existingData}. Give --into a new folder.`);
  const source = await sourceOf(download(connection, { until, ...coverageOf(options) }), progress);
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
