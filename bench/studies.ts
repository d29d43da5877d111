import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { cpuTicks, drive, median, timed } from "./measure.ts";
import type { Rig } from "./rig.ts";
import { fill, Gateway } from "./users/gateway.ts";

/** Times a purge, and the slowest of the writes that another client makes to the same partition meanwhile. */
async function purgeBeside(port: number, kind: "tasks" | "calls", count: number) {
  const bystander = new Gateway(port).as(kind);
  let done = false;
  const purging = timed(async () =>
    assert.equal((await new Gateway(port).call(`${kind}.purge`, { before: 1e9 })).purged, count),
  ).finally(() => {
    done = true;
  });
  let stallMs = 0;
  for (; !done; await sleep(5)) stallMs = Math.max(stallMs, await timed(bystander.step));
  return { seconds: (await purging) / 1000, stallMs };
}

/** Measurements that are not a rate. Each returns its line of the report. */
export const STUDIES: Record<string, (rig: Rig) => Promise<string>> = {
  async "idle CPU"(rig) {
    if (process.platform !== "linux") return "measured only on Linux";
    const store = await rig.newStore();
    await sleep(15_000);
    const before = cpuTicks(store.process);
    await sleep(30_000);
    const percent = (cpuTicks(store.process) - before) / 30;
    await store.stop();
    return `${percent.toFixed(2)}% of a core`;
  },

  async "purge of 100,000 tasks with 3 events each"(rig) {
    const store = await rig.newStore();
    const seconds: number[][] = [[], []];
    for (let round = 0; round < 3; round++) {
      for (const [index, port] of [store.port, rig.ports.pooled].entries()) {
        let time = 0;
        await fill(port, 100_000, (gateway) => gateway.finishedTask(time++));
        seconds[index].push((await purgeBeside(port, "tasks", 100_000)).seconds);
      }
    }
    await store.stop();
    const [ours, theirs] = seconds.map(median);
    return `${ours.toFixed(2)} s, and PostgreSQL ${theirs.toFixed(2)} s`;
  },

  async "a million calls"(rig) {
    const store = await rig.newStore();
    const before = await rig.redisBytes();
    let time = 0;
    await fill(store.port, 1e6, (gateway) => gateway.appendCall(time++));
    await new Gateway(store.port).call("calls.principals", {});
    const bytes = ((await rig.redisBytes()) - before) / 1e6;
    const { seconds, stallMs } = await purgeBeside(store.port, "calls", 1e6);
    await store.stop();
    return `${Math.round(bytes)} bytes each in Redis; purged in ${seconds.toFixed(1)} s, with no other write slower than ${Math.round(stallMs)} ms`;
  },

  async "a million tasks"(rig) {
    const store = await rig.newStore();
    const reader = new Gateway(store.port);
    const pageMs = async () => {
      const step = () => reader.call("tasks.list", { limit: 100 });
      await drive([{ step, verify: async () => {} }], 2);
      return (await drive([{ step, verify: async () => {} }], 2)).p50Ms.toFixed(2);
    };
    let time = 0;
    const finished = (gateway: Gateway) => gateway.advance().advance().advance().putTask(time++);
    await fill(store.port, 1000, finished);
    const small = await pageMs();
    await fill(store.port, 1e6 - 1000, finished);
    const large = await pageMs();
    const { seconds, stallMs } = await purgeBeside(store.port, "tasks", 1e6);
    await store.stop();
    return (
      `a page of 100 takes ${large} ms, and ${small} ms among a thousand; ` +
      `purged in ${seconds.toFixed(1)} s, with no other write slower than ${Math.round(stallMs)} ms`
    );
  },
};
