import { setTimeout as sleep } from "node:timers/promises";
import { type Http, inParallel } from "../../support/http.ts";
import type { Caller } from "../caller.ts";
import type { Aged } from "../history.ts";
import { type Client, put } from "./client.ts";

/** Short, so that the rules run every second. */
const AGE_MS = 10_000;
/** Ages are counted in whole seconds. */
const SLACK_MS = 1500;
/** How long the rules of a healthy store may take over what is due. */
const GRACE_MS = 20_000;
const NEVER = Number.POSITIVE_INFINITY;

const age = `${AGE_MS / 1000}s`;
export const RETENTION_FLAGS = ["--retain-calls", age, "--retain-tasks", age, "--retain-history", `note=${age}`];

type Request = [name: string, body: object];
type Life = "over" | "the rule's" | "endless";

/** Writes records of every age and of none, and looks again and again at which of them retention has left. */
export class Ageing implements Client {
  readonly #records: { aged: Aged; dueAt: number; look: Request }[] = [];
  #rounds = 0;

  constructor(private readonly caller: Caller) {}

  get aged(): Aged[] {
    return this.#records.map(({ aged }) => aged);
  }

  async act(): Promise<void> {
    const round = this.#rounds++;
    const earlier = this.#records.length;
    const start = performance.now();
    const add = async (name: string, life: Life, look: Request, ...writes: Request[]) => {
      for (const write of writes) if (!(await this.caller.stores(...write))) return;
      const [keepUntil, dueAt] = {
        over: [0, 0],
        "the rule's": [start + AGE_MS - SLACK_MS, performance.now() + AGE_MS + SLACK_MS],
        endless: [NEVER, NEVER],
      }[life];
      this.#records.push({ aged: { name, keepUntil, goneBy: NEVER, sightings: [] }, dueAt, look });
    };
    const task = (task_id: string, life: Life, state: string, updated_at: number) =>
      add(task_id, life, ["tasks.get", { task_id }], ["tasks.put", { task: { task_id, state, updated_at } }]);
    const call = (principal: string, life: Life, ts: number) =>
      add(principal, life, ["calls.list", { principal }], ["calls.append", { call: { principal, seq: 1, ts } }]);
    const version = (key: string, life: Life, seq: number) =>
      add(
        `${key}@${seq}`,
        life,
        ["state.get", { key, seq }],
        ["state.put", put(key, 1)],
        ["state.put", put(key, 2)],
      );

    const now = Math.floor(Date.now() / 1000);
    const times = { old: now - 3600, fresh: now, undated: 0, milliseconds: now * 1000 };
    await Promise.all([
      ...Object.entries(times).flatMap(([label, time]) => {
        const life = label === "old" ? "over" : "the rule's";
        return [
          task(`${label}-task-${round}`, life, "completed", time),
          call(`${label}-call-${round}`, life, time),
        ];
      }),
      task(`unfinished-task-${round}`, "endless", "working", times.old),
      version(`aged/${round}/note/superseded`, "the rule's", 1),
      version(`aged/${round}/note/latest`, "endless", 2),
      version(`aged/${round}/run/unruled`, "endless", 1),
    ]);
    await sleep(1500);
    const some = earlier > 0 ? [1, 2, 3, 4].map(() => this.caller.random.pick(this.#records)) : [];
    await Promise.all(
      [...this.#records.slice(earlier), ...some].map(({ aged, look }) =>
        sight(aged, async () => {
          const answer = await this.caller.post(...look);
          return answer && shows(answer.status, answer.json);
        }),
      ),
    );
  }

  /** Looks at everything once more, and waits for what is due to go. */
  async settle(http: Http): Promise<void> {
    const now = performance.now();
    const lookAt = async ({ aged, dueAt, look }) => {
      const isPresent = async () => {
        const { status, body } = await http.call(...(look as Request));
        return status === 200 || status === 404 ? shows(status, body) : undefined;
      };
      if (dueAt < now) aged.goneBy = now + GRACE_MS;
      for (let last = false; !last; ) {
        last = dueAt >= now || performance.now() > aged.goneBy;
        if ((await sight(aged, isPresent)) === false) return;
        if (!last) await sleep(250);
      }
    };
    await inParallel(this.#records, lookAt, 8);
  }
}

const shows = (status: number, json): boolean => status === 200 && json.calls?.length !== 0;

async function sight(aged: Aged, isPresent: () => Promise<boolean | undefined>): Promise<boolean | undefined> {
  const start = performance.now();
  const present = await isPresent();
  if (present !== undefined) aged.sightings.push({ start, end: performance.now(), present });
  return present;
}
