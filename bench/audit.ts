import assert from "node:assert/strict";
import { hash, randomUUID } from "node:crypto";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Statekeel } from "@statekeel/client";
import { removeFolder, until } from "../test/servers/process.ts";
import { statekeel } from "../test/servers/statekeel.ts";
import { memoryMb } from "./measure.ts";
import { prose } from "./prose.ts";
import type { Rig } from "./rig.ts";
import { many } from "./users/agent.ts";
import { clientCaller } from "./users/libraries.ts";

/** Runs a command, and returns its time and the most memory of its own that it held. Mapped files do not count. */
async function command(...args: string[]): Promise<{ seconds: number; peakMb: number }> {
  const start = performance.now();
  const running = statekeel(args);
  let peakMb = 0;
  const timer = setInterval(() => {
    peakMb = Math.max(peakMb, memoryMb(running, "RssAnon"));
  }, 50);
  assert.equal(await running.exited.finally(() => clearInterval(timer)), 0, running.output);
  return { seconds: (performance.now() - start) / 1000, peakMb };
}

export const AUDIT_STUDIES: Record<string, (rig: Rig) => Promise<string>> = {
  async "export, verify, replay and import"(rig) {
    const store = await rig.newStore();
    const keel = new Statekeel({ url: store.url });
    const reports: string[] = [];
    let stored = 0;
    for (const count of [100_000, 1e6]) {
      // Half are versions of 1 KiB, and the rest calls, events and tasks.
      await many(500, async () => {
        const caller = clientCaller(keel);
        const principal = randomUUID();
        for (let ts = 1; stored < count; ts++) {
          stored += 6;
          const event = {
            task_id: randomUUID(),
            principal,
            seq: 1n,
            ts: BigInt(ts),
            kind: "task.submitted",
            context_id: "",
            agent_id: "",
            state: "",
            prev_hash: "",
          };
          for (let n = 0; n < 3; n++) await caller.step();
          await keel.calls.record({
            call: { principal, ts, server: "github", tool: "search", outcome: "dispatched" },
          });
          await keel.events.append({
            event: {
              ...event,
              hash: hash("sha256", ["", event.task_id, 1, ts, event.kind, "", principal, "", ""].join("|")),
            },
          });
          await keel.tasks.put({ task: { task_id: event.task_id, principal, updated_at: ts } });
        }
      });
      const [folder, target] = [rig.newFolder(), await rig.newStore()];
      const file = join(folder, "export.ndjson");
      const runs = {
        export: await command("export", "--url", store.url, file),
        verify: await command("verify", file),
        replay: await command("replay", "--url", store.url, "--until", "now", "--into", join(folder, "replay")),
        import: await command("import", "--url", target.url, file),
      };
      await target.stop();
      removeFolder(folder);
      const figures = Object.entries(runs).map(
        ([name, { seconds, peakMb }]) =>
          `${name} ${Math.round(stored / seconds / 1000)},000/s in ${Math.round(peakMb)} MB`,
      );
      reports.push(`${count.toLocaleString("en")} records: ${figures.join(", ")}`);
    }
    await store.stop();
    return reports.join("; ");
  },

  async "1,000 watchers on their own prefixes"(rig) {
    const store = await rig.newStore();
    const keel = new Statekeel({ url: store.url });
    const [delays, seqs]: number[][] = [[], []];
    let connected = 0;
    const watching = many(1000, async () => {
      const prefix = `w/${seqs.push(0) - 1}/`;
      let onCursor = () => {
        connected++;
        onCursor = () => {};
      };
      for await (const { state } of keel.watch({ stream: "state", prefix }, { onCursor: () => onCursor() }))
        delays.push(performance.now() - state.sent);
    });
    await until("every watcher had connected", () => connected === 1000);
    const [RATE, SECONDS, WARM_UP] = [2000, 12, 4000];
    const puts: Promise<unknown>[] = [];
    for (const start = performance.now(); puts.length < RATE * SECONDS; await sleep(1)) {
      while (puts.length < Math.min(RATE * SECONDS, ((performance.now() - start) * RATE) / 1000)) {
        const at = puts.length % 1000;
        puts.push(
          keel.state.put({
            key: `w/${at}/run/1`,
            seq: ++seqs[at],
            state: { state: prose(1000), sent: performance.now() },
          }),
        );
      }
    }
    await Promise.all(puts);
    await until("every change had arrived", () => delays.length === puts.length);
    await Promise.all([keel.close(), watching]);
    await store.stop();
    const sorted = delays.slice(WARM_UP).sort((a, b) => a - b);
    const [p50, p99] = [0.5, 0.99].map((share) => sorted[Math.floor(sorted.length * share)].toFixed(1));
    return `at ${RATE.toLocaleString("en")} puts/s, from sending a put to its change: p50 ${p50} ms, p99 ${p99} ms`;
  },
};
