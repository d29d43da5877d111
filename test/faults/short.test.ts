import { afterAll, beforeAll, expect, test } from "vitest";
import { mutant } from "../support/builds.ts";
import { startLinkedKafka } from "./brokers.ts";
import { judge } from "./checkers.ts";
import { MIXED } from "./cluster.ts";
import { FAULTS } from "./faults.ts";
import { runSchedule, shuffled } from "./schedule.ts";

let kafka;
beforeAll(async () => {
  kafka = await startLinkedKafka(1, MIXED.length);
});
afterAll(() => kafka.stop());

test("the promises hold through one of each fault", { timeout: 400_000 }, async () => {
  const { history, surprises } = await runSchedule(kafka, { seed: 1, faults: shuffled(Object.keys(FAULTS), 1) });
  expect([judge(history), surprises]).toEqual([{}, []]);
  // No checker may pass for want of anything to judge.
  const { purgings, repeats, races, increments, patchings, aged, trespasses, toldTenant } = history;
  const purged = purgings.filter(({ purge }) => purge === "ok");
  const patched = patchings.filter(({ note, outcome }) => note && outcome === "ok");
  const notices = toldTenant.filter(({ victims }) => victims);
  for (const [name, seen] of Object.entries({
    purged,
    repeats,
    races,
    increments,
    patched,
    aged,
    trespasses,
    notices,
  }))
    expect(seen.length, name).toBeGreaterThan(5);
});

const ALL = ["api", "writer", "projector"];
/** A product that misplaces a delta's base cannot be read at all, which would leave the checkers no history to judge. */
const NO_DELTAS = [/(var DELTA_BYTES_MIN =) \d+/, "$1 Infinity"];

test.each([
  {
    without: "the expected-offset rule",
    replacements: [
      [/if \(offset !== record\.header\.offset\) return null;/, ""],
      [/if \(found > from\) throw/, "if (false) throw"],
    ],
    faults: ["cut off"],
  },
  { without: "the read barrier", replacements: [[/if \(reached >= end\)/g, "if (true)"]], faults: ["wipe Redis"] },
  {
    without: "the projector's watermark guard",
    replacements: [[/if watermark ~= ARGV\[1\] then return 0 end/g, ""]],
    faults: ["roll the views back unseen"],
    caughtBy: ["rebuiltViewsEqualLiveOnes"],
  },
  {
    // Four faults of 0.2.0. Each has a checker of its own, so one run shows them all.
    without: "its guards against rivals, late events, missing times and untold purges",
    replacements: [
      [/ifRevision\d* === null && (put\d*\.seq === row\?\.seq)/, "$1"],
      [/(var emptiedAt = .*) floor: offset,/, "$1 floor: 0,"],
      [/(function isDated\(\w+\) \{)/, "$1 return true;"],
      [/(function noticesFor\(.*\) \{)/, '$1 if (token.name === "tenant") return () => undefined;'],
    ],
    faults: ["lose a writer's replies"],
    caughtBy: [
      "equalRivalsHaveOneWinner",
      "exactlyWhatWasPurgedIsGone",
      "retentionTakesOnlyWhatIsOld",
      "aScopedMirrorEqualsTheStore",
    ],
  },
])(
  "the checkers catch a product without $without",
  { timeout: 400_000 },
  async ({ replacements, faults, caughtBy = [] }) => {
    const bin = mutant([...replacements, NO_DELTAS]);
    const verdict = {};
    const isCaught = () => Object.keys(verdict).length > 0 && caughtBy.every((name) => name in verdict);
    // A fault may miss its moment, and a broken product may fail before there is a history to judge.
    for (let seed = 1; seed <= 8 && !isCaught(); seed++) {
      const run = await runSchedule(kafka, { seed, faults, bin, roles: [ALL, ALL], patches: false }).catch(
        (error) => console.log(error.message.slice(0, 300)),
      );
      if (run) Object.assign(verdict, judge(run.history));
    }
    expect(isCaught(), JSON.stringify(verdict)).toBe(true);
  },
);
