import { existsSync } from "node:fs";
import { join } from "node:path";
import { Backoff, FatalError, type Logger } from "@statekeel/base";
import { openRedisRegistry, type Registry } from "@statekeel/cluster";
import { lockFolder } from "@statekeel/disk";
import { establishIdentity, type Log, openEmbeddedLog, openKafkaLog, readIdentity } from "@statekeel/log";
import type { Storage } from "@statekeel/projection";
import { FORMAT_VERSION, tooOld } from "@statekeel/schemas";
import { openEmbeddedViews, openRedisViews, parseWatermark, type Views } from "@statekeel/views";
import type { Location } from "./config.ts";

export interface OpenStorage extends Storage {
  /** An embedded store has none. */
  registry: Registry | undefined;
  /** Whether the store is known to have this build's format already. */
  raised: boolean;
  close(): Promise<void>;
}

/** Refuses views that the log does not account for. They may be the last trace of a lost log, so they are left alone. */
async function checkViews(log: Log, views: Views): Promise<void> {
  for (const partition of log.partitions) {
    // In this order, because a view exists only after the identity, and trails the end.
    const { watermark } = await views.view(partition.id).get([]);
    if (watermark === "") continue;
    const identity = await readIdentity(log);
    const cure = `If this log is the right one, remove ${views.location}, and they will be built again.`;
    let offset: number;
    try {
      offset = parseWatermark(watermark, identity?.store ?? "")?.offset ?? 0;
    } catch {
      const found = identity ? `holds store ${identity.store}` : "is empty, as if it was deleted and created again";
      throw new FatalError(`The views belong to another store: the log (${log.location}) ${found}. ${cure}`);
    }
    const end = await partition.end();
    if (offset > end) {
      throw new FatalError(
        `The view of ${partition.id.name} is at offset ${offset}, but the log ends at ${end}, so the log was ` +
          `truncated or is an older copy. ${cure}`,
      );
    }
  }
}

export interface Opening {
  logger: Logger;
  /** Ends the wait for servers that are not up yet. */
  signal: AbortSignal;
  /** Refuse to create a store. */
  existing?: boolean;
  /** Set by a process that erases. */
  eraseWithinMs?: number | undefined;
}

export async function openStorage(
  location: Location,
  { logger, signal, existing, eraseWithinMs }: Opening,
): Promise<OpenStorage> {
  const closers: (() => unknown)[] = [];
  const close = async (): Promise<void> => {
    for (const closer of closers.splice(0).reverse()) await closer();
  };
  const persist = <T>(doing: string, attempt: () => Promise<T>): Promise<T> =>
    new Backoff(logger, doing).persist(attempt, signal);
  const closing = <T extends { close(): Promise<void> }>(opened: T): T => {
    closers.push(() => opened.close());
    return opened;
  };

  try {
    let log: Log;
    let views: Views;
    let registry: Registry | undefined;
    if ("kafka" in location) {
      [log, views, registry] = await Promise.all([
        persist("reach Kafka", () => openKafkaLog({ ...location.kafka, eraseWithinMs }, !existing)).then(closing),
        persist("reach Redis", () => openRedisViews(location.redis)).then(closing),
        persist("reach Redis", () => openRedisRegistry(location.redis)).then(closing),
      ]);
    } else {
      const { folder, partitions } = location;
      if (existing && !existsSync(join(folder, "log.mdb")))
        throw new FatalError(`${folder} holds no store. Check --data.`);
      closers.push(lockFolder(folder));
      log = closing(await openEmbeddedLog(folder, partitions));
      views = closing(openEmbeddedViews(folder));
    }
    const { identity, raised } = await persist("check the store", async () => {
      const stored = await views.readFormat();
      if (stored && stored.format > FORMAT_VERSION) throw tooOld(stored);
      await checkViews(log, views);
      const identity = await establishIdentity(log, views.now);
      return {
        identity,
        raised: [stored, await readIdentity(log)].some((known) => known?.format === FORMAT_VERSION),
      };
    });
    return { identity, log, views, registry, raised, close };
  } catch (error) {
    await close();
    throw error;
  }
}
