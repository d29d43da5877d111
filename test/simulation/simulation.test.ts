import { expect, test } from "vitest";
import { loadSimulation } from "./bundle.ts";

/** `SIMULATION_SEED` replays one schedule, and prints its trace. `SIMULATION_MINUTES` searches fresh seeds. */
const { SIMULATION_SEED, SIMULATION_MINUTES } = process.env;

const SCHEDULES = 300;
const seedsUpTo = (last) => Array.from({ length: last }, (_, index) => index + 1);
const replay = (seed) => `replay it with SIMULATION_SEED=${seed} npm run test:simulation`;

const simulate = await loadSimulation();

async function expectPromisesToHold(seeds) {
  const [total, before] = [{}, process.cpuUsage()];
  let count = 0;
  for (const seed of seeds) {
    const { verdict, met } = await simulate(seed);
    expect(verdict, replay(seed)).toEqual({});
    for (const [what, times] of Object.entries(met)) total[what] = (total[what] ?? 0) + times;
    count++;
  }
  const { user, system } = process.cpuUsage(before);
  return { count, cpuMsEach: (user + system) / 1000 / count, total };
}

test.runIf(SIMULATION_SEED)("the promises hold in one schedule", async () => {
  const { verdict, trace } = await simulate(Number(SIMULATION_SEED), true);
  console.log(trace.join("\n"));
  expect(verdict).toEqual({});
});

test.runIf(SIMULATION_MINUTES)("the promises hold over fresh seeds", { timeout: 0 }, async () => {
  const first = Math.floor(Math.random() * 2 ** 30);
  const until = Date.now() + Number(SIMULATION_MINUTES) * 60_000;
  function* seeds() {
    for (let seed = first; Date.now() < until; seed++) yield seed;
  }
  console.log({ first, ...(await expectPromisesToHold(seeds())) });
});

const usual = test.skipIf(SIMULATION_SEED || SIMULATION_MINUTES);

usual(`the promises hold in ${SCHEDULES} schedules, which meet every kind of trouble`, async () => {
  const { total } = await expectPromisesToHold(seedsUpTo(SCHEDULES));
  const troubles = [
    ...["void appends", "takeovers", "resends", "steps that the watermark's guard stopped", "compactions"],
    ...["wipes", "rollbacks", "crashes", "pauses", "cuts", "disagreements", "repeats", "races", "purges"],
    ...[
      "patches",
      "a rebased version",
      "a small key as a delta",
      "a large key as a delta",
      "a small task as a delta",
    ],
    ...["log", "views", "writers"].flatMap((service) =>
      ["request lost", "reply lost", "request late"].map((mishap) => `${service}: ${mishap}`),
    ),
  ];
  for (const trouble of troubles) expect(total[trouble], trouble).toBeGreaterThan(10);
});

usual("a seed fixes the whole trace, and every byte of the log", async () => {
  const run = async (seed) => {
    const { trace, log } = await simulate(seed, true);
    const hex = ({ key, value }) => `${key.toString("hex")} ${value?.toString("hex")}`;
    return { trace, log: log.map((entries) => entries.map(hex)) };
  };
  const first = new Map();
  for (const seed of seedsUpTo(20)) first.set(seed, await run(seed));
  // In another order, so that nothing may carry over from one schedule to the next.
  for (const seed of seedsUpTo(20).reverse()) expect(await run(seed), replay(seed)).toEqual(first.get(seed));
  expect(first.get(1)).not.toEqual(first.get(2));
  // A failure is found without a trace, and replayed with one.
  expect((await simulate(1)).log).toEqual((await simulate(1, true)).log);
});

usual.each([
  {
    without: "the expected-offset rule",
    mutations: [
      ["packages/log/src/records.ts", "if (offset !== record.header.offset) return null;", ""],
      ["services/writer/src/appender.ts", "if (found > from) throw", "if (false) throw"],
    ],
    caughtBy: "everyRecordIsLinearizable",
  },
  {
    without: "the read barrier",
    mutations: [["services/api/src/store/partition-reader.ts", "if (reached >= end)", "if (true)"]],
    caughtBy: "everyRecordIsLinearizable",
  },
  {
    without: "the watermark's guard",
    mutations: [["packages/views/src/embedded.ts", "if (this.#watermark() !== from) return false;", ""]],
    caughtBy: "rebuiltViewsEqualLiveOnes",
  },
  {
    without: "its memory of requests",
    mutations: [["packages/machine/src/core/requests.ts", "if (!digest) return requests;", "return requests;"]],
    caughtBy: "eachPatchAppliesOnce",
  },
])("it catches a product without $without", async ({ without, mutations, caughtBy }) => {
  const simulateMutant = await loadSimulation(mutations);
  let seed = 1;
  while (seed <= SCHEDULES && !(await simulateMutant(seed)).verdict[caughtBy]) seed++;
  expect(seed, `${caughtBy} objects to a product without ${without}`).toBeLessThanOrEqual(SCHEDULES);
});
