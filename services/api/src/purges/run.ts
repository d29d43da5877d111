import { randomBytes } from "node:crypto";
import { type Correction, type Purge, setBackMs, sortable } from "@statekeel/schemas";
import type { Candidates } from "@statekeel/writer";
import { checkFence } from "../archive/fence.ts";
import { expectOutcome } from "../operations/outcomes.ts";
import type { Caller } from "../store/caller.ts";
import type { Reader } from "../store/reader.ts";
import type { Access } from "../store/store.ts";
import { correctionsIn, timeIn } from "../store/time.ts";

export interface Tally {
  count: number;
  orphans: number;
}

/** One bounded step of a purge, with what it would take if nothing changed meanwhile. */
export interface Step extends Partial<Tally> {
  candidates: Candidates;
}

/** Where and how a purge looks for its victims in one partition. */
export interface Search {
  reader: Reader;
  /** The partition's end when the purge began. */
  bound: number;
  corrections: readonly Correction[];
  caller: Caller;
  dryRun: boolean;
  /** Resolves when the steps yielded so far are in the views. */
  settle(): Promise<unknown>;
}

export interface Plan extends Pick<Purge, "kind" | "before" | "retention"> {
  partitions: readonly Access[];
  finders: ((search: Search) => AsyncIterable<Step>)[];
  dryRun: boolean;
}

/** Where to stop in an index by the store's own times, which may have been written by a fast clock. */
export function writtenBefore(before: bigint, { corrections }: Search): string {
  return sortable(Number(before) * 1000 + setBackMs(corrections));
}

/** Splits a step's victims so that each part weighs little more than `weightMax`. */
export function* inGroups<Victim>(
  victims: Victim[],
  weightOf: (victim: Victim) => number,
  weightMax: number,
): Generator<Victim[]> {
  let [start, weight] = [0, 0];
  for (const [index, victim] of victims.entries()) {
    weight += weightOf(victim);
    if (weight < weightMax && index < victims.length - 1) continue;
    yield victims.slice(start, index + 1);
    [start, weight] = [index + 1, 0];
  }
}

/** Enough to keep Redis and this process both busy. */
const STEPS_AT_ONCE = 3;

/** Finds victims in the views, and has the writers take them a step at a time, so that other writes go on between. */
export async function runPurge({ partitions, finders, dryRun, ...rule }: Plan, caller: Caller): Promise<Tally> {
  const { now: time } = await timeIn(partitions[0] as Access, caller);
  const purge: Purge = { id: sortable(time) + randomBytes(6).toString("base64url"), time, ...rule };
  const bounds = await Promise.all(partitions.map(({ reader }) => reader.end(caller)));
  checkFence(caller, () => true);
  const tally = { count: 0, orphans: 0 };

  for (const [index, { reader, dispatcher }] of partitions.entries()) {
    const bound = bounds[index] as number;
    const corrections = await correctionsIn(reader, caller);
    const take = async ({ candidates, count = 0, orphans = 0 }: Step): Promise<void> => {
      const command = { type: "purge.step", purge, bound, ...candidates } as const;
      const taken = dryRun ? { count, orphans } : expectOutcome(await dispatcher.send(command, caller), "taken");
      tally.count += taken.count;
      tally.orphans += taken.orphans;
    };
    if (index === 0 && !purge.retention) await take({ candidates: {} });
    for (const find of finders) {
      const underWay: Promise<void>[] = [];
      for await (const step of find({
        reader,
        bound,
        corrections,
        caller,
        dryRun,
        settle: () => Promise.all(underWay.splice(0)),
      })) {
        // Waiting for the views keeps the purge from running ahead of the projector, and so holding up reads.
        const taking = take(step).then(() => reader.caughtUp(caller));
        taking.catch(() => {});
        if (underWay.push(taking) >= STEPS_AT_ONCE) await underWay.shift();
      }
      await Promise.all(underWay);
    }
  }
  return tally;
}
