import {
  type FeedChange,
  folderHashes,
  idOf,
  narrowPurge,
  noticesOf,
  publicSalt,
  type Victim,
  victimsIn,
} from "@statekeel/machine";
import type { KeyVictim, Purged } from "@statekeel/schemas";
import { keyRangesReached, seesPurge, type Token } from "../../access/token.ts";
import type { Store } from "../../store/store.ts";
import { ownersFor } from "../../store/task-owners.ts";

/** What one step of a purge took of the records that a watcher follows. Names are known only by their digests. */
export interface Notice {
  count: number;
  orphans: number;
  /** Absent for a purge that 0.2.0 made, which recorded none. */
  victims?: FeedChange[];
}

export interface Watched {
  prefix: string;
  task_id: string | undefined;
  /** Of calls. A task's records may each name another principal, so that filter narrows no notice. */
  principal: string | undefined;
}

/** Only whole folders can be told from a hash, so a prefix that ends inside a name hears of that name's neighbours too. */
function keyTest(store: Store, token: Token, prefix: string): (victim: KeyVictim) => boolean {
  const tests = keyRangesReached(token, prefix).map(({ start, alone }): ((victim: KeyVictim) => boolean) => {
    const [own, hashes] = [store.ids.of(start), folderHashes(store.identity, start)];
    return alone ? ({ id }) => id === own : ({ folders }) => folders.subarray(0, hashes.length).equals(hashes);
  });
  return (victim) => tests.some((test) => test(victim));
}

/** Gives the function that says what a watcher is told of a purge's step, if anything. */
export function noticesFor(
  store: Store,
  token: Token,
  { prefix, task_id, principal }: Watched,
): (step: Purged) => Notice | undefined {
  const wantsKey = keyTest(store, token, prefix);
  const owners = ownersFor(store, token);
  const name = task_id ?? principal;
  const digest = name === undefined ? undefined : idOf(publicSalt(store.identity), name);
  const wants = (victim: Victim): boolean =>
    "folders" in victim
      ? wantsKey(victim)
      : victim.digest === (digest ?? victim.digest) && (owners?.includes(victim.owner) ?? true);

  return (step) => {
    // The holes that an import restores took nothing.
    const first = victimsIn(step).find((victim) => !("slots" in victim) || victim.slots !== 0);
    if (!first) return undefined;
    if (!first.digest)
      return seesPurge(token, step.header.token, step.header.time)
        ? { count: step.purge ? step.count : step.keys.length, orphans: step.orphans }
        : undefined;
    const own = narrowPurge(step, wants);
    const victims = noticesOf(own);
    return victims.length > 0 ? { count: own.count, orphans: own.orphans, victims } : undefined;
  };
}
