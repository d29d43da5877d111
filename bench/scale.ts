import assert from "node:assert/strict";
import { Statekeel } from "@statekeel/client";
import { statekeel } from "../test/servers/statekeel.ts";
import { compare, drive, median, memoryMb, timed } from "./measure.ts";
import { prose } from "./prose.ts";
import type { Rig } from "./rig.ts";
import { many } from "./users/agent.ts";

const random = (below: number) => Math.floor(Math.random() * below);

/** Has 512 callers do `work` for each number from `from` up to `to`. */
async function upTo(from: number, to: number, work: (n: number) => Promise<unknown>): Promise<void> {
  let next = from;
  await many(512, async () => {
    while (next < to) await work(next++);
  });
}

/** The median time of each piece of work for one client, in milliseconds. */
async function latencies(works: Record<string, () => Promise<unknown>>): Promise<Record<string, number>> {
  const times = {};
  for (const [name, step] of Object.entries(works)) {
    const user = { step, verify: async () => {} };
    await drive([user], 0.4);
    times[name] = (await drive([user], 0.8)).p50Ms;
  }
  return times;
}

const stateOf = (seq: number) => ({ seq, state: { notes: prose(980) } });

export const SCALE_STUDIES: Record<string, (rig: Rig) => Promise<string>> = {
  async "a million versions of 1,000 keys"(rig) {
    const store = await rig.newStore();
    const keel = new Statekeel({ url: store.url });
    const keyOf = (n: number) => `fleet/a${n}/run/1`;
    await upTo(0, 1000, async (n) => {
      for (let seq = 1; seq <= 1000; seq++)
        assert((await keel.state.put({ key: keyOf(n), seq, state: stateOf(seq) })).ok);
    });
    await keel.state.list({});
    const redisMb =
      (await keel.store.status()).partitions.reduce((sum, { view_bytes }) => sum + Number(view_bytes), 0) / 2 ** 20;
    const times: number[] = [];
    for (let turn = 0; turn < 2200; turn++) {
      const seq = 1 + random(999);
      times.push(
        await timed(async () =>
          assert.equal((await keel.state.get({ key: keyOf(random(1000)), seq })).state.seq, seq),
        ),
      );
    }
    const sorted = times.slice(200).sort((a, b) => a - b);
    const rebuildMs = await timed(() => keel.store.rebuild());
    const peakMb = memoryMb(store.process, "VmHWM");
    await store.stop();
    return (
      `Redis holds ${redisMb.toFixed(1)} MB; the server peaked at ${Math.round(peakMb)} MB; an old version reads in ${median(sorted).toFixed(1)} ms, ` +
      `and the slowest of 2,000 in ${sorted.at(-1).toFixed(1)} ms; a rebuild takes ${(rebuildMs / 1000).toFixed(1)} s`
    );
  },

  async "a million keys, tasks and calls, beside 10,000"(rig) {
    const stores = await Promise.all([10_000, 1e6].map(async (size) => ({ size, server: await rig.newStore() })));
    const keyOf = (n: number) => `fleet/a${n % 100}/run/${n}`;
    const worksOn = async ({ size, server }) => {
      const keel = new Statekeel({ url: server.url });
      const putTask = (n: number) =>
        keel.tasks.put({ task: { task_id: `t${n}`, principal: `p${n % 50}`, state: "working", updated_at: n } });
      const record = (n: number) => keel.calls.record({ call: { principal: `p${n % 50}`, ts: n, tool: "search" } });
      await upTo(0, size, (n) =>
        Promise.all([
          keel.state.put({ key: keyOf(n), seq: 1, state: { state: prose(200) } }),
          putTask(n),
          record(n),
        ]),
      );
      let seq = 1;
      return {
        get: () => keel.state.get({ key: keyOf(random(size)) }),
        "task get": () => keel.tasks.get({ task_id: `t${random(size)}` }),
        "page of keys": () => keel.state.list({ prefix: `fleet/a${random(100)}/`, limit: 100 }),
        "filtered page of tasks": () =>
          keel.tasks.list({ principal: `p${random(50)}`, state: "working", limit: 100 }),
        "page of calls": () => keel.calls.list({ principal: `p${random(50)}`, limit: 100 }),
        put: () => keel.state.put({ key: keyOf(random(size)), seq: ++seq, state: { state: prose(200) } }),
        "task put": () => putTask(random(size)),
        "call record": () => record(random(size)),
      };
    };
    const works = [await worksOn(stores[0]), await worksOn(stores[1])];
    const reports: string[] = [];
    for (const name of Object.keys(works[0])) {
      const [small, large] = works.map((work) => [{ step: work[name], verify: async () => {} }]);
      const times = await compare({ small, large }, { rounds: 3, seconds: 0.3 });
      reports.push(
        `${name} ${times.large.p50Ms.toFixed(2)} ms (${(times.large.p50Ms / times.small.p50Ms).toFixed(2)}x)`,
      );
    }
    await Promise.all(stores.map(({ server }) => server.stop()));
    return reports.join(", ");
  },

  async "other operations, for one client"(rig) {
    const store = await rig.newStore();
    const keel = new Statekeel({ url: store.url });
    const key = "fleet/a1/run/1";
    for (let seq = 1; seq <= 1000; seq++) await keel.state.put({ key, seq, state: stateOf(seq) });
    await upTo(0, 10_000, (ts) => keel.calls.record({ call: { principal: "p", ts } }));
    const { time } = (await keel.state.history({ key })).versions[500];
    let seq = 0;
    const puts = (count: number, scope: string) =>
      Array.from({ length: count }, (_, n) => ({ op: "put", key: `${scope}/run/${n}`, seq, state: stateOf(seq) }));
    const times = await latencies({
      "100 of a history": () => keel.state.history({ key, limit: 100 }),
      as_of: () => keel.state.get({ key, as_of: time }),
      "commit of 10": () => ++seq && keel.state.commit({ ops: puts(10, "fleet/a2") }),
      "batch of 1,000": () => ++seq && keel.state.batch({ ops: puts(1000, "fleet/a3") }),
      "verify of 10,000 calls": () => keel.calls.verify({ principal: "p" }),
      "commit and purge of 100 keys": () =>
        keel.state.commit({ ops: puts(100, "fleet/a4") }).then(() => keel.state.purge({ prefix: "fleet/a4" })),
      "`statekeel --help`": () => statekeel(["--help"]).exited,
      "`statekeel state get`": () => statekeel(["state", "get", key, "--url", store.url]).exited,
    });
    await store.stop();
    return Object.entries(times)
      .map(([name, ms]) => `${name} ${ms.toFixed(ms < 10 ? 1 : 0)} ms`)
      .join(", ");
  },
};
