import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../servers/process.ts";
import { Agentd, TRANSPORTS } from "../support/agentd.ts";
import { Http, range } from "../support/http.ts";

/** Sends each request to the next API that is ready, as a load balancer does. With none ready, to any. */
export function balance(urls: string[]) {
  const ready = new Set(urls);
  let [turn, running] = [0, true];
  const watch = async (url: string) => {
    for (; running; await sleep(50)) {
      const answer = await new Http(url, {}, 2000).send("GET", "/readyz").catch(() => undefined);
      if (answer?.status === 200) ready.add(url);
      else ready.delete(url);
    }
  };
  const watching = Promise.all(urls.map(watch));
  return {
    next: (): string => (ready.size > 0 ? [...ready] : urls)[turn++ % (ready.size || urls.length)],
    allReady: () => until("every API was ready", () => ready.size === urls.length),
    async stop() {
      running = false;
      await watching;
    },
  };
}

/** Simulated agents that checkpoint, read back and delete, until they are stopped or halt. */
export function startFleet(urlOf: () => string, size: number, paceMs: number) {
  const fleet = { steps: 0, longestMs: 0, halts: [] as string[], running: true };
  const agents = range(size).map((n) => new Agentd(urlOf, TRANSPORTS[n % TRANSPORTS.length], `a${n}`));
  const timed = async <T>(work: Promise<T>): Promise<T> => {
    const start = performance.now();
    const result = await work;
    fleet.longestMs = Math.max(fleet.longestMs, performance.now() - start);
    return result;
  };
  const live = async (agent: Agentd) => {
    await sleep(Math.random() * paceMs);
    for (let step = 1; fleet.running; step++) {
      await timed(agent.put("inbox", `i${step}`, step));
      await timed(agent.put("run", "r", step));
      const read = await timed(agent.get("run", "r"));
      if (read !== step) throw new Error(`${agent.instance} put ${step} and read ${read}`);
      await timed(agent.delete("inbox", `i${step}`));
      fleet.steps++;
      await sleep(paceMs);
    }
  };
  const lives = Promise.all(agents.map((agent) => live(agent).catch((error) => fleet.halts.push(error.message))));
  return Object.assign(fleet, {
    retries: () => agents.flatMap((agent) => agent.retried),
    /** Waits until the agents have each made about one more step. */
    async progress() {
      const goal = fleet.steps + size;
      await until("the fleet made progress", () => fleet.steps >= goal || fleet.halts.length > 0, 120_000);
    },
    async stop() {
      fleet.running = false;
      await lives;
    },
  });
}
