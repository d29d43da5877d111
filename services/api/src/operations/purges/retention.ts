import { Backoff, handled, messageOf, pause } from "@statekeel/base";
import { JUMP_DOUBTED_MS, provenTime } from "@statekeel/machine";
import { Problem, type Stream } from "@statekeel/schemas";
import { Caller } from "../../store/caller.ts";
import { timeIn } from "../../store/outcomes.ts";
import type { Store } from "../../store/store.ts";
import { purgeCalls } from "./calls.ts";
import { purgeExposed, purgeHistory } from "./state.ts";
import { purgeTasks } from "./tasks.ts";

/** How long to keep things, in milliseconds. What has no rule is kept for good. */
export interface Retention {
  /** A rule without a kind covers the keys that no other rule does. */
  history: { kind: string | undefined; ageMs: number }[];
  tasksMs: number | undefined;
  callsMs: number | undefined;
}

const PERIOD_MS_MIN = 1000;
const PERIOD_MS_MAX = 3_600_000;

const reasonOf = (error: unknown): string => (error instanceof Problem ? error.detail : messageOf(error));

/** The second before which every clock agrees that a record is older than `ageMs`. A lone clock's jump counts only once it has lasted. */
async function cutoff(store: Store, stream: Stream, ageMs: number): Promise<bigint> {
  const times = await Promise.all(store.partitions(stream).map((partition) => timeIn(partition, new Caller())));
  const proven = times.map(({ earliest, jumps }) => provenTime(earliest, jumps, Math.min(ageMs, JUMP_DOUBTED_MS)));
  return BigInt(Math.max(0, Math.floor((Math.min(...proven) - ageMs) / 1000)));
}

/** Runs each rule as a purge on a timer, until `signal` aborts. Of several APIs, one at a time does. */
export function startRetention(store: Store, { history, tasksMs, callsMs }: Retention, signal: AbortSignal): void {
  const { membership } = store.backends;
  const repeat = async (
    flag: string,
    stream: Stream,
    ageMs: number,
    purge: (before: bigint, caller: Caller) => Promise<unknown>,
  ): Promise<void> => {
    const periodMs = Math.min(PERIOD_MS_MAX, Math.max(PERIOD_MS_MIN, ageMs / 10));
    while (!signal.aborted) {
      try {
        if (membership.isAssigned("api", 0)) await purge(await cutoff(store, stream, ageMs), new Caller());
      } catch (error) {
        if (!signal.aborted) store.logger.warn(`${flag} did not finish, and will run again: ${reasonOf(error)}`);
      }
      await pause(periodMs, signal);
    }
  };

  // Each API does this once, and as a rule finds nothing.
  if (membership.self.roles.includes("api")) {
    const purge = () => purgeExposed(store, new Caller()).catch((error) => Promise.reject(reasonOf(error)));
    const backoff = new Backoff(store.logger, "look for credentials that have a history");
    handled(membership.until(() => membership.phase === "serving").then(() => backoff.persist(purge, signal)));
  }

  const kinds = history.flatMap(({ kind }) => kind ?? []);
  for (const rule of history) {
    const applies = (kind: string | undefined): boolean =>
      rule.kind === undefined ? kind === undefined || !kinds.includes(kind) : kind === rule.kind;
    void repeat("--retain-history", "envelopes", rule.ageMs, (before, caller) =>
      purgeHistory(store, applies, before, caller),
    );
  }
  if (tasksMs)
    void repeat("--retain-tasks", "tasks", tasksMs, (before, caller) =>
      purgeTasks(store, { before }, caller, true),
    );
  if (callsMs)
    void repeat("--retain-calls", "calls", callsMs, (before, caller) =>
      purgeCalls(store, { before }, caller, true),
    );
}
