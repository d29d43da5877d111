import { expect } from "vitest";
import type { Http } from "../http.ts";
import { Calls } from "./calls.ts";
import { Journal, markOf } from "./journal.ts";
import { Keys } from "./keys.ts";
import { Tasks } from "./tasks.ts";

const STATUSES = { bad_request: 400, absent: 404 };

/**
 * The contract in its plainest form. It is written from the manual, and must import none of the store's
 * rules: it could not then disagree with them.
 */
export class Model {
  readonly journal = new Journal();
  readonly keys = new Keys(this.journal);
  readonly tasks = new Tasks(this.journal);
  readonly calls = new Calls(this.journal);
  /** The writes that were sent, for sending again. */
  readonly sent: { name: string; body }[] = [];
  #marks = 0;

  newMark(): string {
    return markOf(++this.#marks);
  }

  /** Does one operation on the store and here, and compares the answers. */
  async send(http: Http, name: string, body): Promise<void> {
    if (this.#isTooLate(name, body)) return;
    if (!name.endsWith(".purge")) this.sent.push({ name, body });
    this.journal.sentAt = Date.now();
    const { status, body: answer, text } = await http.call(name, body);
    try {
      expect(status).toBe(answer.code ? (STATUSES[answer.code] ?? 409) : 200);
      this.#judge(name, body, answer);
    } catch (cause) {
      throw new Error(`${name} ${JSON.stringify(body)} answered ${text}`, { cause });
    }
  }

  /** Follows the records into another store. That has revisions of its own, and has seen no request or purge. */
  imported(): void {
    for (const write of this.journal.writes) write.revision = undefined;
    this.journal.losses = [];
    this.keys.requests.clear();
    this.tasks.requests.clear();
  }

  #isTooLate(name: string, body): boolean {
    const [subject, op] = name.split(".");
    if (subject === "calls" || op === "purge") return false;
    if (subject !== "state") return this.tasks.isTooLate(body);
    if (op === "batch") return this.keys.isBatchTooLate(body);
    return this.keys.isTooLate(body.ops ?? [{ op, ...body }], body.request_id);
  }

  #judge(name: string, body, answer): void {
    const { keys, tasks, calls } = this;
    const rules = {
      "state.put": () => keys.single({ op: "put", ...body }, body.request_id, answer),
      "state.patch": () => keys.single({ op: "patch", ...body }, body.request_id, answer),
      "state.delete": () => keys.single({ op: "delete", ...body }, body.request_id, answer),
      "state.commit": () => keys.commit(body, answer),
      "state.batch": () => keys.batch(body, answer),
      "state.purge": () => keys.purge(body, answer),
      "tasks.put": () => tasks.put(body, answer),
      "tasks.patch": () => tasks.patch(body, answer),
      "events.append": () => tasks.append(body, answer),
      "tasks.purge": () => tasks.purge(body, answer),
      "calls.append": () => calls.append(body, answer),
      "calls.record": () => calls.record(body, answer),
      "calls.purge": () => calls.purge(body, answer),
    };
    rules[name]();
  }
}
