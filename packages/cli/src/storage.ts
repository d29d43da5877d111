import { resolve } from "node:path";
import { Backoff, type Logger, Refusal } from "@statekeel/base";
import { lockFolder } from "@statekeel/disk";
import { establishIdentity, type Log, openEmbeddedLog, openKafkaLog, readIdentity } from "@statekeel/log";
import { ENVELOPE_BYTES_DEFAULT, type Identity, WRAPPING_BYTES } from "@statekeel/schemas";
import { openEmbeddedViews, openRedisViews, parseStamp, type Views } from "@statekeel/views";
import type { StoreOptions } from "./options.ts";

export interface Storage {
  identity: Identity;
  log: Log;
  views: Views;
  close(): Promise<void>;
}

/** Checks the flags that say where the store is against each other. */
export function checkStoreOptions({ data, kafka, redis, namespace }: StoreOptions): void {
  if (kafka && data !== undefined)
    throw new Refusal("--data is for an embedded store, so it cannot go with --kafka.");
  if (kafka && !redis) throw new Refusal("--kafka needs --redis, for the views.");
  if (redis !== undefined && !kafka) throw new Refusal("--redis needs --kafka, for the log.");
  if (namespace && !kafka)
    throw new Refusal("--namespace needs --kafka and --redis. An embedded store has its own --data.");
  if (data === "") throw new Refusal("--data must name a folder.");
  // Checked here, because the flag parser would quote the value, password and all.
  if (redis && !(/^rediss?:\/\/./.test(redis) && URL.canParse(redis))) {
    throw new Refusal("--redis must be a URL such as redis://localhost:6379.");
  }
}

/** Refuses views that the log does not account for. They may be the last trace of a lost log, so they are left alone. */
async function checkViews(log: Log, views: Views): Promise<void> {
  for (const partition of log.partitions) {
    // In this order, because a view exists only after the identity, and trails the end.
    const { stamp } = await views.view(partition.shard).get([]);
    if (stamp === "") continue;
    const identity = await readIdentity(log);
    const cure = `If this log is the right one, remove ${views.location}, and they will be built again.`;
    let position: number;
    try {
      position = parseStamp(stamp, identity?.store ?? "")?.position ?? 0;
    } catch {
      const found = identity ? `holds store ${identity.store}` : "is empty, as if it was deleted and created again";
      throw new Refusal(`The views belong to another store: the log (${log.location}) ${found}. ${cure}`);
    }
    const end = await partition.end();
    if (position > end) {
      throw new Refusal(
        `The view of ${partition.shard.name} is at offset ${position}, but the log ends at ${end}, so the log was ` +
          `truncated or is an older copy. ${cure}`,
      );
    }
  }
}

/** Opens the log and the views, waiting for servers that are not up yet. */
export async function openStorage(
  options: StoreOptions,
  logger: Logger,
  signal: AbortSignal,
  eraseWithinMs?: number,
): Promise<Storage> {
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
    if (options.kafka && options.redis) {
      const { kafka: brokers, redis: url, namespace = "statekeel", partitions, kafkaFlush: flush } = options;
      const appendBytesMin = (options.maxEnvelopeBytes ?? ENVELOPE_BYTES_DEFAULT) + WRAPPING_BYTES;
      [log, views] = await Promise.all([
        persist("reach Kafka", () =>
          openKafkaLog({ brokers, namespace, partitions, flush, appendBytesMin, eraseWithinMs }),
        ).then(closing),
        persist("reach Redis", () => openRedisViews({ url, namespace })).then(closing),
      ]);
    } else {
      const folder = resolve(options.data ?? "statekeel-data");
      closers.push(lockFolder(folder));
      log = closing(await openEmbeddedLog(folder, options.partitions));
      views = closing(openEmbeddedViews(folder));
    }
    const identity = await persist("check the store", async () => {
      await checkViews(log, views);
      return establishIdentity(log);
    });
    return { identity, log, views, close };
  } catch (error) {
    await close();
    throw error;
  }
}
