import type { JSX } from "preact";
import { call } from "../data/api.ts";
import { Badge, type Tone } from "./layout.tsx";
import { Name } from "./text.tsx";

const TONES: Record<string, Tone> = {
  "input-required": "warn",
  "auth-required": "warn",
  submitted: "busy",
  working: "busy",
  completed: "good",
  failed: "bad",
  rejected: "bad",
  canceled: "neutral",
  cancelled: "neutral",
};

/** A2A spells each state in two ways. */
export const STATES = Object.keys(TONES).flatMap((state) => [
  state,
  `TASK_STATE_${state.toUpperCase().replace("-", "_")}`,
]);

const plain = (state: string): string =>
  STATES.includes(state) ? state.replace("TASK_STATE_", "").toLowerCase().replace("_", "-") : state;
const toneOf = (state: string): Tone => (STATES.includes(state) && TONES[plain(state)]) || "neutral";

export const isWaiting = (state: string): boolean => toneOf(state) === "warn" || toneOf(state) === "busy";

export function StateBadge({ state }: { state: string }): JSX.Element {
  return (
    <Badge tone={toneOf(state)}>
      <Name of={state} />
    </Badge>
  );
}

/** How many tasks are in each known state that has any, and how many in any other. */
export async function countStates(
  signal: AbortSignal,
): Promise<{ known: [state: string, total: number][]; others: number }> {
  const totalOf = async (state?: string): Promise<number> =>
    Number((await call("tasks.list", { state, limit: 1, documents: false }, signal)).total);
  const all = await totalOf();
  const totals = await Promise.all(
    STATES.map(async (state): Promise<[string, number]> => [state, all && (await totalOf(state))]),
  );
  const known = totals.filter(([, total]) => total > 0);
  const others = known.reduce((rest, [, total]) => rest - total, all);
  return { known, others: Math.max(0, others) };
}
