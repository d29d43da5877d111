import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import type { User } from "../measure.ts";
import { succeeded, Wire } from "../wire.ts";

const HEX = randomBytes(500_000).toString("hex");
const digest = () => HEX.substr(Math.floor(Math.random() * (HEX.length - 64)), 64);

const LIFE = ["submitted", "working", "completed"];
const NOW = 1_787_000_000;

/** A gateway for one principal. Each of its tasks goes through three states, with an event for each. */
export class Gateway {
  readonly principal = `vk_${randomBytes(6).toString("hex")}`;
  readonly #wire: Wire;
  #task = { id: "", context: "", step: LIFE.length };
  #calls = 0;
  #hash = "";

  constructor(port: number) {
    this.#wire = new Wire(port);
  }

  async call(name: string, body: object) {
    return JSON.parse(String(await succeeded(this.#wire.post(`/v1/${name}`, JSON.stringify(body)))));
  }

  #post(name: string, body: string): Promise<Buffer> {
    return succeeded(this.#wire.post(`/v1/${name}`, body));
  }

  /** Moves on to the task's next state, or to a new task. */
  advance(): this {
    if (this.#task.step >= LIFE.length) this.#task = { id: randomUUID(), context: randomUUID(), step: 0 };
    this.#task.step++;
    return this;
  }

  #subject(): string {
    const { id, context, step } = this.#task;
    return `"task_id":"${id}","context_id":"${context}","principal":"${this.principal}","agent_id":"planner","state":"${LIFE[step - 1]}"`;
  }

  #link(): string {
    const previous = this.#hash;
    this.#hash = digest();
    return `"request_id":"${randomUUID()}","prev_hash":"${previous}","hash":"${this.#hash}"`;
  }

  putTask(time = NOW + Math.floor(performance.now() / 1000)): Promise<Buffer> {
    const rest = `"direction":"inbound","artifact_cursor":0,"push_callback":"","created_at":${time},"updated_at":${time}`;
    return this.#post("tasks.put", `{"task":{${this.#subject()},${rest}}}`);
  }

  appendEvent(): Promise<Buffer> {
    return this.#post(
      "events.append",
      `{"event":{${this.#subject()},"seq":${this.#task.step},"ts":${NOW},"kind":"task.changed",${this.#link()}}}`,
    );
  }

  appendCall(time = NOW + this.#calls): Promise<Buffer> {
    const what = `"server":"github","tool":"github_search_issues","outcome":"dispatched","reason":"","tool_digest":"${digest()}","pin_generation":7`;
    return this.#post(
      "calls.append",
      `{"call":{"principal":"${this.principal}","seq":${++this.#calls},"ts":${time},${what},${this.#link()}}}`,
    );
  }

  /** One task that finished at `time`, with its three events. */
  async finishedTask(time: number): Promise<void> {
    for (const _ of LIFE) await this.advance().appendEvent();
    await this.putTask(time);
  }

  as(kind: "tasks" | "events" | "calls"): User {
    const steps = {
      tasks: () => this.advance().putTask(),
      events: () => this.advance().appendEvent(),
      calls: () => this.appendCall(),
    };
    const verify = async () => {
      const { id: task_id, step } = this.#task;
      if (kind === "tasks") assert.equal((await this.call("tasks.get", { task_id })).state, LIFE[step - 1]);
      else {
        const { [kind]: records } = await this.call(
          `${kind}.list`,
          kind === "calls" ? { principal: this.principal } : { task_id },
        );
        assert.deepEqual(
          [records.length, records.at(-1).hash],
          [kind === "calls" ? this.#calls : step, this.#hash],
        );
      }
    };
    return { step: steps[kind], verify, close: () => this.#wire.close() };
  }
}

/** Has 128 gateways do `count` things between them. */
export async function fill(
  port: number,
  count: number,
  work: (gateway: Gateway) => Promise<unknown>,
): Promise<void> {
  let left = count;
  const run = async (gateway: Gateway) => {
    while (left-- > 0) await work(gateway);
    gateway.as("calls").close?.();
  };
  await Promise.all(Array.from({ length: 128 }, () => run(new Gateway(port))));
}
