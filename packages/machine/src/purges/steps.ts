import { concatMap } from "@statekeel/base";
import type { Purge, Purged } from "@statekeel/schemas";
import type { Decision } from "../core/decision.ts";
import type { FeedChange, Tally, VictimRules } from "../core/kind.ts";
import type { MutableRows, RowKey, Rows } from "../core/table.ts";
import { emptyPurge } from "../core/victim-hashes.ts";
import { KEY_VICTIMS, type KeyCandidate } from "../keys/kind.ts";
import { CLOCK_HISTORY } from "../partition/clock.ts";
import { ERASURE, notePurge, updateErasure } from "../partition/erasure.ts";
import { victimHashesOf } from "../partition/rows.ts";
import { TASK_VICTIMS, type TaskCandidate } from "../tasks/kind.ts";
import { CHAIN_VICTIMS, type ChainCandidate } from "./chain-victims.ts";
import { purgeRows } from "./rows.ts";

/** Each list of victims in a `Purged` record. */
type VictimList = { [Field in keyof Purged]: Purged[Field] extends unknown[] ? Field : never }[keyof Purged];

export type Victims = Pick<Purged, VictimList>;
export type Victim = Victims[VictimList][number];

/** What the API found in the views. The writer takes those that still qualify, and counts them. */
export interface Candidates {
  keys?: KeyCandidate[];
  tasks?: TaskCandidate[];
  chains?: ChainCandidate[];
}

export interface PurgeStep extends Candidates {
  type: "purge.step";
  purge: Purge;
  /** The partition's end when the purge began. What was written from there on survives. */
  bound: number;
}

const RULES: { [List in VictimList]: VictimRules<Victims[List][number], Required<Candidates>[List][number]> } = {
  keys: KEY_VICTIMS,
  tasks: TASK_VICTIMS,
  chains: CHAIN_VICTIMS,
};
const LISTS = Object.entries(RULES) as [VictimList, VictimRules<Victim, unknown>][];

function mapVictims<T>(victims: Victims, each: (rules: VictimRules<Victim, unknown>, victim: Victim) => T): T[] {
  return LISTS.flatMap(([list, rules]) => victims[list].map((victim) => each(rules, victim)));
}

export const victimsIn = (victims: Victims): Victim[] => mapVictims(victims, (_, victim) => victim);
export const noticesOf = (victims: Victims): FeedChange[] =>
  mapVictims(victims, (rules, victim) => rules.notice(victim));

/** The same step with other victims, and their counts. */
function withVictims<Step extends Victims>(
  step: Step,
  pick: (list: (typeof LISTS)[number]) => Victim[],
): Step & Tally {
  const picked = {
    ...step,
    ...Object.fromEntries(LISTS.map((list) => [list[0], pick(list)])),
    count: 0,
    orphans: 0,
  };
  for (const { count, orphans } of mapVictims(picked, (rules, victim) => rules.tally(victim))) {
    picked.count += count;
    picked.orphans += orphans;
  }
  return picked;
}

/** What a step took of the victims that pass a test. */
export function narrowPurge(step: Purged, test: (victim: Victim) => boolean): Purged {
  return withVictims(step, ([list]) => step[list].filter(test));
}

/** A step for each of this one's victims. */
export function splitPurge({ header, ...victims }: Purged): Purged[] {
  return LISTS.flatMap(([list]) => victims[list].map((victim) => ({ ...emptyPurge(), header, [list]: [victim] })));
}

export function rowsToDecidePurge(step: PurgeStep): RowKey[] {
  return LISTS.flatMap(([list, rules]) => concatMap<unknown, RowKey>(step[list] ?? [], rules.rowsToDecide));
}

/** Steps are decided one at a time, so two purges that found the same victim cannot both count it. */
export function decidePurgeStep(step: PurgeStep, rows: Rows): Decision {
  const { purge, bound } = step;
  const corrections = rows.get(CLOCK_HISTORY)?.corrections ?? [];
  const context = {
    kind: purge.kind,
    before: purge.before ?? 0n,
    bound,
    corrections,
    hashes: victimHashesOf(rows),
  };
  const record = withVictims(
    { ...emptyPurge(), purge, bound, previous: rows.get(ERASURE)?.lastStepAt ?? -1 },
    ([list, rules]) => (step[list] ?? []).flatMap((candidate) => rules.decide(candidate, rows, context) ?? []),
  );
  // A step without candidates puts the purge on record, even if it goes on to find nothing.
  const opening = LISTS.every(([list]) => !step[list]?.length);
  return opening || victimsIn(record).length > 0 ? [record] : { kind: "taken", count: 0, orphans: 0 };
}

export function rowsToFoldPurge(record: Victims & Pick<Purged, "purge">): RowKey[] {
  const own = record.purge ? [ERASURE, purgeRows.key(record.purge.id)] : [ERASURE];
  return [...own, ...mapVictims(record, (rules, victim) => rules.rowsToFold(victim)).flat()];
}

export function foldPurged(record: Purged, rows: MutableRows): void {
  const { header, purge } = record;
  const took = mapVictims(record, (rules, victim) => rules.fold(victim, rows, header.offset)).length > 0;
  if (took) notePurge(record, rows);
  if (!purge) return;
  if (took)
    updateErasure(rows, {
      lastStepAt: header.offset,
      purgedBelow: Math.max(record.bound, rows.get(ERASURE)?.purgedBelow ?? 0),
    });
  const { count = 0, orphans = 0, offset = header.offset } = rows.get(purgeRows.key(purge.id)) ?? {};
  rows.set(purgeRows.key(purge.id), {
    purge,
    offset,
    token: header.token,
    count: count + record.count,
    orphans: orphans + record.orphans,
  });
}
