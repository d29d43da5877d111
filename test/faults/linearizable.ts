import type { Operation } from "./history.ts";

/**
 * One record, as a single copy would behave. A state is text, so that states compare and hash. A step
 * gives the next state, or undefined if the operation cannot have had that outcome there.
 */
function step(state: string, op: Operation): string | undefined {
  const write = (allowed: boolean, next: string, latest?: number) => {
    if (op.outcome === "refused")
      return !allowed && (op.result === undefined || op.result === latest) ? state : undefined;
    return allowed ? next : undefined;
  };
  const read = (seen: unknown) => (op.result === seen ? state : undefined);
  const items = state ? state.split(" ") : [];
  const holds = (value: string | null) => op.after === undefined || op.after === value;

  switch (op.kind) {
    case "put": {
      const seq = Number(items[0] ?? 0);
      return write(op.seq > seq && holds(items[1] ?? null), `${op.seq} ${op.value}`, seq);
    }
    case "delete":
      return write(holds(items[1] ?? null), "");
    case "get":
      return read(items[1] ?? null);
    case "seq":
      return read(Number(items[0] ?? 0));
    case "putTask":
      return write(holds(state || null), op.value);
    case "getTask":
      return read(state || null);
    case "putEvent":
      return write(
        true,
        [...items.filter((item) => !item.startsWith(`${op.seq}:`)), `${op.seq}:${op.value}`].sort().join(" "),
      );
    case "record": {
      const seq = Number.parseInt(items.at(-1) ?? "0", 10) + 1;
      return write(op.result === undefined || op.result === seq, [...items, `${seq}:${op.value}`].join(" "));
    }
    case "append": {
      const next = [...items, `${op.seq}:${op.value}`].sort(
        (a, b) => Number.parseInt(a, 10) - Number.parseInt(b, 10),
      );
      return write(!items.some((item) => item.startsWith(`${op.seq}:`)), next.join(" "));
    }
    case "calls":
      return read(items.filter((item) => Number.parseInt(item, 10) <= 16).join(" "));
    default:
      return read(state);
  }
}

const SEARCH_MAX = 3e6;

/**
 * Narrows the writes of unknown fate, of which an outage leaves hundreds. One whose value was seen did
 * happen, before the read that saw it ended. Those that nobody saw differ only in their conditions, so
 * they get one value and are tried in the order of their start. An unseen event changed no answer.
 */
function narrowed(operations: Operation[]): Operation[] {
  const seenBy = new Map<string, number>();
  for (const { result, end } of operations) {
    for (const value of typeof result === "string" ? result.split(/[ :]/) : [])
      seenBy.set(value, Math.min(end, seenBy.get(value) ?? end));
  }
  const named = new Set(operations.map(({ after }) => after));
  return operations.flatMap((op) => {
    if (op.outcome !== "unknown" || op.value === undefined) return [op];
    if (seenBy.has(op.value)) return [{ ...op, outcome: "ok", end: seenBy.get(op.value) }];
    if (op.kind === "putEvent") return [];
    return [op.kind === "putTask" && !named.has(op.value) ? { ...op, value: "unseen" } : op];
  });
}

/** Searches for an order of one record's operations that keeps to real time and explains every answer. */
export function isLinearizable(history: Operation[]): boolean {
  const operations = narrowed(history).sort((a, b) => a.start - b.start);
  const known = operations.filter(({ outcome }) => outcome !== "unknown");
  const all = [...known, ...operations.filter(({ outcome }) => outcome === "unknown")];
  const effects = all.map(({ kind, seq, after, value }) =>
    JSON.stringify([kind, seq, after === null ? "" : after, value]),
  );
  const priors = all.map(({ follows }) => (follows ? all.findIndex(({ value }) => value === follows) : -1));
  const tried = new Set<string>();

  // `done` has a bit for each operation that is placed, and every known one before `first` is.
  const search = (state: string, done: bigint, from: number): boolean => {
    const has = (index: number) => ((done >> BigInt(index)) & 1n) === 1n;
    let first = from;
    while (first < known.length && has(first)) first++;
    if (first === known.length) return true;
    const place = `${done.toString(32)} ${state}`;
    if (tried.has(place)) return false;
    if (tried.add(place).size > SEARCH_MAX) throw new Error(`gave up on the history of ${all[0].subject}`);

    // Nothing that began after an unplaced operation ended can come next.
    const candidates = [];
    let horizon = Number.POSITIVE_INFINITY;
    for (let index = first; index < known.length && known[index].start <= horizon; index++) {
      if (has(index)) continue;
      candidates.push(index);
      horizon = Math.min(horizon, known[index].end);
    }
    const offered = new Set<string>();
    for (let index = known.length; index < all.length; index++) {
      if (!has(index) && !offered.has(effects[index])) candidates.push(index);
      if (!has(index)) offered.add(effects[index]);
    }
    const moves = candidates
      .filter((index) => all[index].start <= horizon && (priors[index] < 0 || has(priors[index])))
      .map((index) => ({ index, next: step(state, all[index]) }));
    const after = ({ index, next }) => search(next, done | (1n << BigInt(index)), first);

    // A read or a refusal that fits now changes nothing, so there is no gain in placing it later.
    const free = moves.find(
      ({ index, next }) => next === state && (all[index].outcome === "refused" || !isWrite(all[index])),
    );
    return free
      ? after(free)
      : moves.some(
          (move) => move.next !== undefined && (move.next !== state || move.index < known.length) && after(move),
        );
  };
  return search("", 0n, 0);
}

function isWrite({ kind, value }: Operation): boolean {
  return value !== undefined || kind === "delete";
}
