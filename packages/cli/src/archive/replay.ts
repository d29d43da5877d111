import { randomBytes, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "@statekeel/base";
import type { SparsePartition } from "@statekeel/log";
import { EntryMaker, genesisFor, openEmbeddedLog } from "@statekeel/log";
import { Stepper } from "@statekeel/projector";
import type { LogRecord, Purged } from "@statekeel/schemas";
import { decodeRow, encodeRecord, MIB, rowsOfChunk } from "@statekeel/schemas";
import type { View } from "@statekeel/views";
import { openEmbeddedViews } from "@statekeel/views";
import { openConnection } from "../remote/connect.ts";
import { counted, printable } from "../terminal.ts";
import type { CoverOptions } from "./export.ts";
import { removingAfter } from "./scratch.ts";
import type { Frame, Source } from "./source.ts";
import { download, sourceOf } from "./source.ts";
import { placeIfFree } from "./target.ts";

export interface ReplayOptions extends CoverOptions {
  until: number;
  into: string;
}

const PENDING_BYTES_MAX = 2 * MIB;

/** One partition of the new store. Its records keep their offsets, by which they point to each other. */
class Copy {
  #flushing: Promise<void> = Promise.resolve();
  readonly #keys = new EntryMaker();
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
  async asItBearsOnThePast(record: Purged): Promise<Purged> {
    await this.flush();
    const keys = record.chains.map((victim) => rowsOfChunk(victim)[0]);
    const { values } = await this.view.get(keys);
    const chains = record.chains.flatMap((victim, at) => {
      const head = decodeRow(rowsOfChunk(victim)[0], values[at])?.chain.head;
      const holes = victim.holes.filter(({ from }) => head && from <= head.seq);
      return head && holes.length > 0 ? [{ ...victim, head, holes }] : [];
    });
    return { ...record, chains };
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

async function copyInto(folder: string, { opening, frames }: Source, untilMs: number): Promise<number> {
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
    copy.add(genesisFor(partition.shard, identity));
    copies.push(copy);
  }

  const flushAll = (): Promise<unknown> => Promise.all(copies.map((copy) => copy.flush()));
  const flushing: Promise<unknown>[] = [Promise.resolve(), Promise.resolve()];
  let [count, pending] = [0, 0];
  for await (const some of frames) {
    for (const { shard, record, bytes } of some) {
      const copy = copies[shard] as Copy;
      if (record.type !== "Purged") count++;
      if (record.type === "Purged" && record.head.time > untilMs && record.chains.length > 0)
        copy.add(await copy.asItBearsOnThePast(record));
      else copy.add(record, bytes);
      pending += bytes.length;
    }
    if (pending < PENDING_BYTES_MAX) continue;
    // The next records are read and folded while these reach the disk.
    await flushing.shift();
    flushing.push(flushAll());
    flushing.at(-1)?.catch(() => {});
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

export async function replay(options: ReplayOptions): Promise<void> {
  const { until, into, prefix, principal } = options;
  if (statSync(into, { throwIfNoEntry: false })?.isFile())
    throw new Refusal(`${into} is a file. Give --into a new folder.`);
  process.umask(0o077);
  const [occupant] = existsSync(into) ? readdirSync(into) : [];
  if (occupant) throw new Refusal(`${into} is not empty: it holds ${occupant}. Give --into a new folder.`);
  const source = await sourceOf(download(openConnection(options), { until, prefix, principal }));
  mkdirSync(into, { recursive: true });
  // The files take their places only when they are whole.
  const partial = mkdtempSync(join(into, ".partial-"));
  await removingAfter(partial, async () => {
    const count = await copyInto(partial, source, until);
    placeStore(partial, into);
    console.log(
      `Replayed ${counted(count, "record")} up to ${new Date(until).toISOString()}. To query them: statekeel serve --port 0 --data ${printable(into)}`,
    );
  });
}
