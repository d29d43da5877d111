import { randomInt } from "node:crypto";
import { pause } from "@statekeel/base";
import type { Statekeel } from "@statekeel/client/core";
import { callDigest, eventDigest } from "@statekeel/machine";

/** A made-up fleet, with something for each page of the console to show. */

interface Trade {
  scope: string;
  goal: string;
  /** The server and the tool of each step. */
  steps: [string, string][];
}

const TRADES: Trade[] = [
  {
    scope: "support/triage",
    goal: "Sort a new ticket",
    steps: [
      ["helpdesk", "get_ticket"],
      ["search", "find_similar"],
      ["helpdesk", "set_queue"],
    ],
  },
  {
    scope: "support/refunds",
    goal: "Decide on a refund",
    steps: [
      ["orders", "get_order"],
      ["policy", "check_refund"],
      ["payments", "issue_refund"],
      ["mail", "send_reply"],
    ],
  },
  {
    scope: "research/scout",
    goal: "Gather sources on a topic",
    steps: [
      ["web", "search"],
      ["web", "fetch_page"],
      ["notes", "save_summary"],
    ],
  },
  {
    scope: "research/writer",
    goal: "Draft a report",
    steps: [
      ["notes", "list_summaries"],
      ["docs", "write_section"],
      ["docs", "request_review"],
    ],
  },
  {
    scope: "ops/deployer",
    goal: "Roll out a release",
    steps: [
      ["ci", "get_build"],
      ["cluster", "start_canary"],
      ["metrics", "query"],
      ["cluster", "promote"],
    ],
  },
];

const RUNS_KEPT = 12;
const DAY = 86_400;
const now = (): number => Math.floor(Date.now() / 1000);

/** One task, with its chain of events. */
class Job {
  readonly id: string;
  #head = { seq: 0n, hash: "" };
  readonly #createdAt: number;

  constructor(
    private readonly keel: Statekeel,
    private readonly trade: Trade,
    number: number,
    private readonly secondsAgo = 0,
  ) {
    this.id = `${trade.scope.split("/")[1]}-${number}`;
    this.#createdAt = now() - secondsAgo;
  }

  async enter(state: string): Promise<void> {
    const { scope, goal } = this.trade;
    const [context_id = "", agent_id = ""] = scope.split("/");
    const ts = now() - this.secondsAgo;
    const subject = { task_id: this.id, context_id, principal: agent_id, agent_id, state };
    const event = {
      ...subject,
      seq: this.#head.seq + 1n,
      ts: BigInt(ts),
      kind: `task.${state}`,
      prev_hash: this.#head.hash,
      digest_version: 2n,
    };
    this.#head = { seq: event.seq, hash: eventDigest(event) as string };
    const document = { id: this.id, status: { state }, history: [{ role: "user", parts: [{ text: goal }] }] };
    await this.keel.tasks.put({
      task: { ...subject, direction: "inbound", created_at: this.#createdAt, updated_at: ts, document },
    });
    await this.keel.events.append({ event: { ...event, hash: this.#head.hash } });
  }
}

export class Fleet {
  constructor(private readonly keel: Statekeel) {}

  /** Tasks that are stuck, a credential, a hole in each chain of calls, and a chain that someone tampered with. */
  async makeUpPast(): Promise<void> {
    const { keel } = this;
    for (const [at, trade] of TRADES.entries()) {
      const principal = trade.scope.split("/")[1] as string;
      for (const [server, tool] of trade.steps)
        await keel.calls.record({
          call: { principal, ts: now() - 400 * DAY, server, tool, outcome: "dispatched" },
        });
      await keel.state.put({ key: `${trade.scope}/cred/api`, seq: 1, state: { state: { secret: "simulated" } } });
      const job = new Job(keel, trade, 0, 900 * 3 ** at);
      for (const state of ["submitted", "working", at % 2 ? "auth-required" : "input-required"])
        await job.enter(state);
      await this.#run(trade, 1, async () => {});
    }
    await keel.calls.purge({ before: now() - 365 * DAY });
    for (let seq = 1n, prev_hash = ""; seq <= 6n; seq++) {
      const call = {
        principal: "tampered-gateway",
        seq,
        ts: BigInt(now() - DAY) + seq,
        server: "files",
        tool: "delete_folder",
        outcome: "dispatched",
        reason: "",
        tool_digest: "",
        pin_generation: 0n,
        prev_hash,
      };
      prev_hash = callDigest(call);
      await keel.calls.append({ call: { ...call, hash: prev_hash, tool: seq === 4n ? "list_folder" : call.tool } });
    }
  }

  async work(stop: AbortSignal): Promise<void> {
    const think = async (): Promise<void> => {
      await pause(randomInt(150, 1600), stop);
      stop.throwIfAborted();
    };
    const keepBusy = async (trade: Trade): Promise<void> => {
      for (let number = 2; ; number++) await this.#run(trade, number, think);
    };
    await Promise.all(TRADES.map(keepBusy)).catch((error) => {
      if (!stop.aborted) throw error;
    });
  }

  async #run(trade: Trade, number: number, think: () => Promise<void>): Promise<void> {
    const { keel } = this;
    const { scope, goal, steps } = trade;
    const job = new Job(keel, trade, number);
    const done: object[] = [];
    const save = (status: string, tokens: number): Promise<unknown> =>
      keel.state.put({
        key: `${scope}/run/${job.id}`,
        seq: done.length + 1,
        state: { kind: "run", state: { goal, status, tokens_used: tokens, steps: done }, ts: Date.now() },
      });

    await job.enter("submitted");
    await save("planning", 0);
    await think();
    await job.enter("working");
    let [status, tokens] = ["working", 0];
    for (const [at, [server, tool]] of steps.entries()) {
      await think();
      const refused = randomInt(25) === 0;
      const outcome = refused ? "refused" : "dispatched";
      await keel.calls.record({
        call: {
          principal: scope.split("/")[1] as string,
          ts: now(),
          server,
          tool,
          outcome,
          reason: refused ? "not_granted" : "",
        },
      });
      done.push({ tool: `${server}.${tool}`, outcome, took_ms: randomInt(40, 900) });
      tokens += randomInt(200, 3000);
      status = refused ? "failed" : at === steps.length - 1 ? "completed" : "working";
      await save(status, tokens);
      if (refused) break;
    }
    await job.enter(status);
    await keel.state.put({
      key: `${scope}/manifest/agent`,
      seq: number,
      state: { kind: "manifest", state: { runs: number, last_run: job.id, last_status: status } },
    });
    await keel.state.delete({ key: `${scope}/run/${job.id.replace(/\d+$/, String(number - RUNS_KEPT))}` });
  }
}
