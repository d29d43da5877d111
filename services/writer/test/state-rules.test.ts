import { fold } from "@statekeel/projector";
import fc from "fast-check";
import { expect, test } from "vitest";
import { NO_VERSION } from "../src/commands.ts";
import { decide, outcomeOf } from "../src/rules/decide.ts";

/** A partition in memory: the rules and the fold, and nothing else. */
function partition() {
  const map = new Map();
  const rows = { get: (key) => map.get(key) ?? null, set: (key, row) => map.set(key, row) };
  const log = [];
  const write = (...writes) => {
    const decision = decide({ type: "state.write", writes }, rows, log.length);
    if (!Array.isArray(decision)) return decision;
    const records = decision.map((fact, index) => ({
      ...fact,
      head: { offset: log.length + index, time: 0, token: "" },
    }));
    for (const record of records) fold(record, rows);
    log.push(...records);
    return outcomeOf(records);
  };
  return { write, log };
}

const put = (seq, text, ifVersion = null, key = "k") => ({
  id: key,
  key,
  put: { seq: BigInt(seq), envelope: Buffer.from(text), tombstone: text === "null" },
  ifVersion,
  latestOnly: false,
});
const remove = (ifVersion = null, key = "k") => ({ id: key, key, put: null, ifVersion, latestOnly: false });
const stored = (...versions) => ({ kind: "stored", versions });
const conflict = (cause, latest) => ({ kind: "conflict", cause, latest });

test.each([
  ["a first put may have any seq", [], put(9, "a"), stored(0)],
  ["a retry stores nothing", [put(1, "a")], put(1, "a"), stored(0)],
  ["the same seq with other bytes conflicts", [put(1, "a")], put(1, "b"), conflict("seq", 1n)],
  ["a large retry is told by its digest", [put(1, "a".repeat(1e5))], put(1, "a".repeat(1e5)), stored(0)],
  ["so is a large rival", [put(1, "a".repeat(1e5))], put(1, "b".repeat(1e5)), conflict("seq", 1n)],
  ["a tombstone guards its seq", [put(3, "null")], put(2, "a"), conflict("seq", 3n)],
  ["a tombstone counts as absent", [put(3, "null")], put(4, "a", NO_VERSION), stored(1)],
  ["a delete clears a tombstone's guard", [put(3, "null"), remove()], put(1, "a"), stored(2)],
  ["a delete clears the seq", [put(3, "a"), remove()], put(3, "a"), stored(2)],
  ["a condition does not excuse a low seq", [put(3, "a")], put(2, "b", 0), conflict("seq", 3n)],
  ["a conditional retry succeeds", [put(1, "a"), put(2, "b", 0)], put(2, "b", 0), stored(1)],
  [
    "equal bytes do not excuse a stale condition",
    [put(1, "a"), put(2, "b"), put(3, "c")],
    put(3, "c", 0),
    conflict("revision", 3n),
  ],
  ["a conditional delete's retry succeeds", [put(1, "a"), remove(0)], remove(0), stored(1)],
  ["a conditional delete of what never was conflicts", [], remove(5), conflict("revision", 0n)],
])("%s", (_name, given, when, then) => {
  const { write } = partition();
  for (const earlier of given) write(earlier);
  expect(write(when)).toMatchObject(then);
});

test("any commit, sent twice, has the same outcome and stores nothing more; a refused one stores nothing", () => {
  const condition = fc.option(fc.integer({ min: -1, max: 8 }), { freq: 2 });
  const write = fc
    .tuple(fc.nat(4), fc.constantFrom("a", "b", "null"), condition, fc.constantFrom("x", "y", "z"))
    .map(([seq, text, ifVersion, key]) => (seq === 0 ? remove(ifVersion, key) : put(seq, text, ifVersion, key)));
  const commit = fc.uniqueArray(write, { minLength: 1, selector: ({ key }) => key });
  const property = fc.property(fc.array(commit, { maxLength: 40, size: "max" }), (commits) => {
    const { write, log } = partition();
    for (const writes of commits) {
      const before = log.length;
      const outcome = write(...writes);
      if (outcome.kind === "conflict") expect(log).toHaveLength(before);
      const after = log.length;
      expect(write(...writes)).toEqual(outcome);
      expect(log).toHaveLength(after);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
