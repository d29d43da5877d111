import fc from "fast-check";
import { expect, test } from "vitest";
import { requestDigest } from "../src/core/requests.ts";
import { NO_REVISION } from "../src/core/revisions.ts";
import { memoryPartition } from "./partition.ts";

function partition() {
  const { submit, log } = memoryPartition();
  const send = (writes, id = "") =>
    submit({ type: "state.write", writes, latestOnlyKinds: ["cred"], request: id && requestDigest("", id) });
  return { send, write: (...writes) => send(writes), log };
}

const versionAt = (offset) => (typeof offset === "number" ? offset.toString(36) : offset);
const put = (seq, text, ifRevision = null, key = "k") => ({
  id: key,
  key,
  put: { seq: BigInt(seq), envelope: Buffer.from(text), tombstone: text === "null", kind: "" },
  ifRevision: versionAt(ifRevision),
});
const remove = (ifRevision = null, key = "k") => ({ id: key, key, put: null, ifRevision: versionAt(ifRevision) });
const stored = (...offsets) => ({ kind: "stored", revisions: offsets.map(versionAt) });
const conflict = (cause, latest) => ({ kind: "conflict", cause, latest });
const CRED = "p/a/cred/1";

test.each([
  ["a first put may have any seq", [], put(9, "a"), stored(0)],
  ["a retry stores nothing", [put(1, "a")], put(1, "a"), stored(0)],
  ["the same seq with other bytes conflicts", [put(1, "a")], put(1, "b"), conflict("seq", 1n)],
  ["a large retry is told by its bytes", [put(1, "a".repeat(1e5))], put(1, "a".repeat(1e5)), stored(0)],
  ["so is a large rival", [put(1, "a".repeat(1e5))], put(1, "b".repeat(1e5)), conflict("seq", 1n)],
  ["a tombstone guards its seq", [put(3, "null")], put(2, "a"), conflict("seq", 3n)],
  ["a tombstone counts as absent", [put(3, "null")], put(4, "a", NO_REVISION), stored(1)],
  ["a delete clears a tombstone's guard", [put(3, "null"), remove()], put(1, "a"), stored(2)],
  ["a delete clears the seq", [put(3, "a"), remove()], put(3, "a"), stored(2)],
  ["a condition does not excuse a low seq", [put(3, "a")], put(2, "b", 0), conflict("seq", 3n)],
  ["an equal rival loses", [put(1, "a"), put(2, "b", 0)], put(2, "b", 0), conflict("revision", 2n)],
  [
    "equal bytes do not excuse a stale condition",
    [put(1, "a"), put(2, "b"), put(3, "c")],
    put(3, "c", 0),
    conflict("revision", 3n),
  ],
  ["a rival's delete loses", [put(1, "a"), remove(0)], remove(0), conflict("revision", 0n)],
  [
    "so does that of a credential",
    [put(1, "a", null, CRED), remove(0, CRED)],
    remove(0, CRED),
    conflict("revision", 0n),
  ],
  ["a rival's tombstone loses", [put(1, "null", NO_REVISION)], put(1, "null", NO_REVISION), conflict("seq", 1n)],
  ["a conditional delete of what never was conflicts", [], remove(5), conflict("revision", 0n)],
])("%s", (_name, given, when, then) => {
  const { write } = partition();
  for (const earlier of given) write(earlier);
  expect(write(when)).toMatchObject(then);
});

test("a commit without an id is a retry only if all of it is", () => {
  const { write, log } = partition();
  const buy = (order) => write(put(2, "sold"), put(1, "mine", null, order));
  expect([buy("a"), buy("b"), buy("a")]).toMatchObject([stored(0, 1), conflict("seq", 2n), stored(0, 1)]);
  expect(log).toHaveLength(2);
});

test("any commit that was stored gets its first answer again, through the next 15, and a refused one stores nothing", () => {
  const condition = fc.option(fc.oneof(fc.constant(NO_REVISION), fc.nat(8)), { freq: 2 });
  const write = fc
    .tuple(fc.nat(9), fc.constantFrom("a", "b", "null"), condition, fc.constantFrom("x", "y", CRED))
    .map(([seq, text, ifRevision, key]) => (seq < 4 ? remove(ifRevision, key) : put(seq, text, ifRevision, key)));
  const commit = fc.uniqueArray(write, { minLength: 1, selector: ({ key }) => key });
  let repeats = 0;
  const property = fc.property(fc.array(commit, { minLength: 90, maxLength: 150, size: "max" }), (commits) => {
    const { send, log } = partition();
    const landed = [];
    for (const [id, writes] of commits.entries()) {
      const before = log.length;
      const outcome = send(writes, `r${id}`);
      if (outcome.kind === "conflict") expect(log).toHaveLength(before);
      const after = log.length;
      if (after > before) landed.push({ id, writes, revisions: outcome.revisions.slice(0, writes.length) });
      const oldest = landed.at(-16) ?? landed[0];
      if (!oldest) continue;
      expect(send(oldest.writes, `r${oldest.id}`)).toMatchObject({ kind: "stored", revisions: oldest.revisions });
      expect(log).toHaveLength(after);
      if (landed.length > 16) repeats++;
    }
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
  expect(repeats).toBeGreaterThan(100);
});
