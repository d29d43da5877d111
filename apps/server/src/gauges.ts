import { Stopwatch, withTimeout } from "@statekeel/base";
import type { Backends, Role } from "@statekeel/cluster";
import type { Partition } from "@statekeel/log";
import { decodeRow, ERASURE, NOTHING_TO_ERASE } from "@statekeel/machine";
import { measurePartition } from "@statekeel/projection";
import type { Cell, Family } from "@statekeel/telemetry";
import type { Writer } from "@statekeel/writer";

/** A scrape must answer during an outage, which is when it matters. */
const MEASURE_MS = 2000;

/** Measures the partitions that this process writes or projects, whenever its metrics are collected. */
export function gaugeBackends(backends: Backends, writer: Writer, eraseWithinMs: number): void {
  const { log, views, membership } = backends;
  const { metrics } = backends.telemetry;
  const owning = (["writer", "projector"] as const).filter((role) => membership.self.roles.includes(role));
  const owned = (role: Role): Partition[] =>
    log.partitions.filter(({ id }) => membership.isAssigned(role, id.index));

  if (owning.includes("writer")) metrics.eraseWithin.of().value = eraseWithinMs / 1000;
  for (const role of owning) {
    let before: Partition[] = [];
    const count = (): void => {
      const now = owned(role);
      const kept = now.filter((partition) => before.includes(partition)).length;
      metrics.ownershipChanges.of(role).add(now.length + before.length - 2 * kept);
      metrics.partitionsOwned.of(role).value = now.length;
      before = now;
    };
    membership.onChange(count);
    count();
  }

  /** A view keeps only the time of the latest purge, so that of the first one still waiting is kept here. */
  const waitingSince = new Map<Partition, { sweptUpTo: number; time: number; stopwatch: Stopwatch }>();
  const backlogOf = async (partition: Partition): Promise<number> => {
    const { values } = await views.view(partition.id).get([ERASURE]);
    const { lastPurgeAt, lastPurgeTime, sweptUpTo, sweptTime, cleaned } =
      decodeRow(ERASURE, values[0]) ?? NOTHING_TO_ERASE;
    if (cleaned && lastPurgeAt < sweptUpTo) {
      waitingSince.delete(partition);
      return 0;
    }
    let since = waitingSince.get(partition);
    if (!since || (cleaned && since.sweptUpTo !== sweptUpTo) || since.time > lastPurgeTime) {
      since = {
        sweptUpTo,
        time: cleaned ? lastPurgeTime : Math.min(lastPurgeTime, sweptTime),
        stopwatch: new Stopwatch(),
      };
      waitingSince.set(partition, since);
    }
    return since.stopwatch.elapsedMs(since.time, views.now?.() ?? Date.now()) / 1000;
  };

  const measure = async (): Promise<void> => {
    const readings: [Family<Cell>, label: string, value: number | bigint | null][] = [];
    const work = [...new Set(owning.flatMap(owned))].map(async (partition) => {
      const { name } = partition.id;
      const { lag, log_bytes, view_bytes } = await measurePartition(backends, partition);
      readings.push(
        [metrics.lag, name, lag],
        [metrics.logBytes, name, log_bytes],
        [metrics.viewBytes, name, view_bytes],
      );
      readings.push([metrics.erasureBacklog, name, await backlogOf(partition)]);
    });
    const memory = views
      .memory?.()
      .then(({ used, max }) => readings.push([metrics.redisUsed, "", used], [metrics.redisMax, "", max]));
    await withTimeout(Promise.allSettled([...work, memory]), MEASURE_MS, "a back end").catch(() => {});

    const { lag, logBytes, viewBytes, erasureBacklog, redisUsed, redisMax, clockSkew } = metrics;
    for (const [against, skewMs] of [
      ["log", writer.skewMs],
      ["redis", views.now && Date.now() - views.now()],
    ] as const)
      readings.push([clockSkew, against, skewMs === undefined ? null : skewMs / 1000]);
    for (const gauge of [lag, logBytes, viewBytes, erasureBacklog, redisUsed, redisMax, clockSkew]) gauge.clear();
    for (const [gauge, label, value] of readings) if (value !== null) gauge.of(label).value = Number(value);
  };

  // `/metrics` needs no token, so however many ask, one measurement is under way.
  let measuring: Promise<void> | undefined;
  metrics.onCollect(() => {
    measuring ??= measure().finally(() => {
      measuring = undefined;
    });
    return measuring;
  });
}
