import { Caller } from "../faults/caller.ts";
import type { Cluster } from "./cluster.ts";

/** Just over the API's hold. */
const LONG_TIMEOUT_MS = 10_000;

const refusalOf = (name: string) => (name.endsWith(".get") ? 404 : /put|append|delete|commit/.test(name) ? 409 : 0);

/** The fault tests' caller, with their ids and retries, over simulated connections. */
export class SimulatedCaller extends Caller {
  constructor(
    private readonly name: string,
    private readonly cluster: Cluster,
  ) {
    super({ requestIds: true, surprises: cluster.world.surprises }, cluster.world.random, "");
  }

  async post(name: string, body: object, refusal = refusalOf(name)) {
    const { random } = this;
    const timeoutMs = random.oneIn(25) ? random.between(1, 10) : random.oneIn(12) ? LONG_TIMEOUT_MS : 700;
    const answer = await this.#send(name, body, timeoutMs);
    if (!answer) return undefined;
    const { status, text, revision } = answer;
    const json = JSON.parse(text);
    if (status === 200 || status === refusal) return { status, json, revision };
    if ((status !== 503 && json.code !== "outcome_unknown") || /log has lost/.test(json.detail))
      this.network.surprises.push(`${name}: ${text}`);
    return undefined;
  }

  /** As `Http.ok`, for when the faults are over: the store must answer at the first attempt. */
  async ok(name: string, body: object, refusal?: number) {
    const answer = await this.#send(name, body, LONG_TIMEOUT_MS);
    if (!answer || (answer.status !== 200 && answer.status !== refusal))
      throw new Error(`after the faults, ${name} got ${answer?.text ?? "no answer"}`);
    return JSON.parse(answer.text);
  }

  /** As `Http.pages`. A schedule is too short for a second page. */
  async pages(name: string, body: object) {
    return [await this.ok(name, body)];
  }

  #send(name: string, body: object, timeoutMs: number) {
    const { world, processes } = this.cluster;
    const { scheduler, random } = world;
    const [process, text] = [random.pick(processes), JSON.stringify(body)];
    const connection = { hungUp: false };
    world.note?.(this.name, `asks ${process.name} for ${name} ${text.slice(0, 200)}`);
    return new Promise((resolve) => {
      const timer = scheduler.after(timeoutMs, () => {
        world.note?.(this.name, "hangs up");
        // A paused process takes up the request before it sees that the caller has gone.
        scheduler.after(random.between(0, 3), () => Object.assign(connection, { hungUp: true }), process);
        resolve(undefined);
      });
      const serve = async () => {
        const answer = await process.answer(name, text, connection);
        world.note?.(process.name, `answers ${this.name} with ${answer.status} ${answer.text.slice(0, 200)}`);
        scheduler.cancel(timer);
        resolve(answer);
      };
      scheduler.after(random.between(1, 10) / 10, serve, process);
    });
  }
}
