import type { History } from "../history.ts";

export function exactlyWhatWasPurgedIsGone({ purgings, rebuilt, replayed }: History): string[] {
  const { purgeableKeys = [], purgeableTasks = [], purgeableCalls = [] } = rebuilt;
  const left = new Set([...purgeableKeys, ...purgeableTasks, ...purgeableCalls]);
  const inFeed = new Set(replayed);
  return purgings.flatMap(({ targets, neighbours, purge, seenAfter }) => [
    ...(purge === "ok" ? [...seenAfter, ...targets.filter((name) => left.has(name))] : []).map(
      (name) => `${name} came back after its purge`,
    ),
    ...targets
      .filter((name) => purge === "ok" && inFeed.has(name))
      .map((name) => `${name} is in the feed after its purge`),
    ...[...neighbours, ...(purge === "none" ? targets : [])]
      .filter((name) => !left.has(name))
      .map((name) => `${name} went, and nobody asked`),
  ]);
}

export function retentionTakesOnlyWhatIsOld({ aged = [] }: History): string[] {
  return aged.flatMap(({ name, keepUntil, goneBy, sightings }) => {
    const goneAt = Math.min(...sightings.filter(({ present }) => !present).map(({ end }) => end));
    const isSeenAfter = (time: number) => sightings.some(({ present, start }) => present && start > time);
    if (goneAt < keepUntil) return [`${name} went before its time`];
    if (isSeenAfter(goneAt)) return [`${name} came back after retention took it`];
    return isSeenAfter(goneBy) ? [`${name} outlived its rule`] : [];
  });
}
