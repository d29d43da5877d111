import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { startLinkedKafka } from "../brokers.ts";
import { judge } from "../checkers.ts";
import { MIXED } from "../cluster.ts";
import { BROKER_FAULTS, FAULTS, REPLICA_FAULTS } from "../faults.ts";
import { runSchedule, shuffled } from "../schedule.ts";

/** Minutes under faults, shared between one broker and three. */
const MINUTES = Number(process.env.FAULT_MINUTES ?? 30);
const FIRST_SEED = Number(process.env.FAULT_SEED ?? Math.floor(Math.random() * 1e6));
/** Another build to try, such as an earlier release. 0.2.0 also needs `FAULT_REQUEST_IDS=no`. */
const BUILD = {
  bin: process.env.FAULT_BIN,
  requestIds: process.env.FAULT_REQUEST_IDS !== "no",
  patches: !process.env.FAULT_BIN,
};

test.each([3, 1])("the promises hold through long schedules on %i brokers", async (brokers) => {
  const kafka = await startLinkedKafka(brokers, MIXED.length);
  onTestFinished(() => kafka.stop());
  const names = Object.keys({ ...FAULTS, ...BROKER_FAULTS, ...(brokers > 1 && REPLICA_FAULTS) });
  const total = { seconds: 0, operations: 0, unknown: 0, faults: 0, purges: 0 };
  for (let seed = FIRST_SEED + 1000 * brokers; total.seconds < MINUTES * 30; seed++) {
    const faults = shuffled([...names, ...Object.keys(FAULTS)], seed);
    console.log(`seed ${seed}: ${faults.join(", ")}`);
    const { history, surprises, seconds } = await runSchedule(kafka, { seed, faults, calmMs: 3000, ...BUILD });
    const saved = `.cache/history-${seed}.json`;
    mkdirSync(".cache", { recursive: true });
    writeFileSync(saved, JSON.stringify(history));
    const verdict = judge(history);
    if (Object.keys(verdict).length === 0) rmSync(saved);
    expect.soft([verdict, surprises.slice(0, 5)], `seed ${seed}, whose history is in .cache`).toEqual([{}, []]);
    total.seconds += Math.round(seconds);
    total.operations += history.operations.length;
    total.unknown += history.operations.filter(({ outcome }) => outcome === "unknown").length;
    total.purges += history.purgings.filter(({ purge }) => purge === "ok").length;
    total.faults += faults.length;
    console.log(
      `${brokers} brokers, so far: ${JSON.stringify(total)} ${JSON.stringify([verdict, surprises.slice(0, 2)])}`,
    );
  }
});
