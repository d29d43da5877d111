import { handled } from "@statekeel/base";
import { type Candidates, type Cutoff, sortable, type Tally } from "@statekeel/machine";
import type { Purge } from "@statekeel/schemas";
import type { Caller } from "../../store/caller.ts";
import type { Dispatcher } from "../../store/dispatcher.ts";
import { ALWAYS_LOCKED } from "../../store/import-lock.ts";
import { expectOutcome, timeIn } from "../../store/outcomes.ts";
import { Scan } from "../../store/scan.ts";
import type { PartitionClient } from "../../store/store.ts";

/** One bounded step of a purge, with what it would take if nothing changed meanwhile. */
export interface Step extends Partial<Tally> {
  candidates: Candidates;
}

/** Where and how a purge looks for its victims in one partition. */
export interface PurgeSearch extends Cutoff {
  scan: Scan;
  dispatcher: Dispatcher;
  dryRun: boolean;
  /** Resolves when the steps yielded so far are in the views. */
  settle(): Promise<unknown>;
}

export interface Plan extends Pick<Purge, "kind" | "before" | "retention"> {
  partitions: readonly PartitionClient[];
  finders: ((search: PurgeSearch) => AsyncIterable<Step>)[];
  dryRun: boolean;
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
  const first = partitions[0] as PartitionClient;
  const { now: time } = await timeIn(first, caller);
  const id = sortable(time) + first.reader.runtime.randomBytes(6).toString("base64url");
  const purge: Purge = { id, time, ...rule };
  const bounds = await Promise.all(partitions.map(({ reader }) => reader.end(caller, ALWAYS_LOCKED)));
  const tally = { count: 0, orphans: 0 };

  for (const [index, { reader, dispatcher }] of partitions.entries()) {
    const bound = bounds[index] as number;
    const corrections = await reader.corrections(caller);
    const take = async ({ candidates, count = 0, orphans = 0 }: Step): Promise<void> => {
      const command = { type: "purge.step", purge, bound, ...candidates } as const;
      const taken = dryRun ? { count, orphans } : expectOutcome(await dispatcher.send(command, caller), "taken");
      tally.count += taken.count;
      tally.orphans += taken.orphans;
    };
    if (index === 0 && !purge.retention) await take({ candidates: {} });
    for (const find of finders) {
      const underWay: Promise<void>[] = [];
      const settle = (): Promise<unknown> => Promise.all(underWay.splice(0));
      const scan = new Scan(reader, bound, caller);
      for await (const step of find({
        scan,
        dispatcher,
        before: purge.before ?? 0n,
        bound,
        corrections,
        dryRun,
        settle,
      })) {
        // Waiting for the views keeps the purge from running ahead of the projector, and so holding up reads.
        const taking = handled(take(step).then(() => reader.caughtUp(caller)));
        if (underWay.push(taking) >= STEPS_AT_ONCE) await underWay.shift();
      }
      await Promise.all(underWay);
    }
  }
  return tally;
}
