import { expect, onTestFinished, test } from "vitest";
import { startLinkedKafka } from "../brokers.ts";
import { MIXED, startCluster } from "../cluster.ts";
import { BROKER_FAULTS } from "../faults.ts";
import { balance, startFleet } from "../fleet.ts";

test("200 agents run through a rolling restart and the loss of a broker, and none halts", async () => {
  const kafka = await startLinkedKafka(3, MIXED.length);
  onTestFinished(() => kafka.stop());
  const cluster = await startCluster(kafka);
  const balancer = balance(cluster.apis.map(({ server }) => server.url));
  const fleet = startFleet(balancer.next, 200, 1000);
  onTestFinished(async () => {
    await Promise.all([fleet.stop(), balancer.stop()]);
    await cluster.stop();
  });
  const report = (what) => {
    console.log(
      `${what}: the longest wait was ${Math.round(fleet.longestMs)} ms, with ${fleet.retries().length} retries so far`,
    );
    fleet.longestMs = 0;
  };
  for (const _ of [1, 2, 3, 4, 5]) await fleet.progress();
  report("warming up");

  for (const { server } of cluster.nodes) {
    expect(await server.stop("SIGTERM")).toBe(0);
    await server.start();
    await balancer.allReady();
    await fleet.progress();
  }
  report("a rolling restart");
  expect([fleet.halts, fleet.retries()]).toEqual([[], []]);

  for (const fault of ["stop the leader", "kill the leader"]) {
    await BROKER_FAULTS[fault](cluster);
    await fleet.progress();
    report(fault);
  }
  await fleet.stop();
  expect(fleet.halts).toEqual([]);
});
