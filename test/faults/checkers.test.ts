import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { judge } from "./checkers.ts";

const op = (kind, start, end, fields = {}) => ({ subject: "s", kind, start, end, outcome: "ok", ...fields });
const put = (start, end, seq, value, fields = {}) => op("put", start, end, { seq, value, ...fields });
const get = (start, end, result) => op("get", start, end, { result });
const unknown = (seq, value, start = 0) => put(start, Number.POSITIVE_INFINITY, seq, value, { outcome: "unknown" });
const purging = (fields) => ({ targets: ["gone"], neighbours: ["kept"], purge: "ok", seenAfter: [], ...fields });

const [SURVIVE, LINEAR, WINNERS, VIEWS, PURGED] = [
  "acknowledgedWritesSurvive",
  "everyRecordIsLinearizable",
  "neverTwoWinners",
  "rebuiltViewsEqualLiveOnes",
  "exactlyWhatWasPurgedIsGone",
];

test.each([
  ["overlapping operations in either order", [put(0, 9, 1, "a"), get(1, 2, null), get(3, 4, "a")], ["a"], {}, []],
  ["an unknown write that happened late", [unknown(1, "a"), get(5, 6, null), get(7, 8, "a")], ["a"], {}, []],
  ["an unknown write that never happened", [unknown(1, "a"), get(5, 6, null)], [], {}, []],
  ["a lawful purge", [], [], { purgings: [purging({})] }, []],
  ["a lost write", [put(0, 1, 1, "a")], [], {}, [SURVIVE]],
  [
    "a write that took effect twice",
    [op("record", 0, 1, { value: "a", result: 1 })],
    ["1:a", "2:a"],
    {},
    [SURVIVE],
  ],
  [
    "a refused write that was stored",
    [put(0, 1, 1, "a"), put(2, 3, 1, "b", { outcome: "refused" })],
    ["a", "b"],
    {},
    [SURVIVE],
  ],
  ["a stale read", [put(0, 1, 1, "a"), put(2, 3, 2, "b"), get(4, 5, "a")], ["a", "b"], {}, [LINEAR]],
  ["a false absence", [put(0, 1, 1, "a"), get(2, 3, null)], ["a"], {}, [LINEAR]],
  ["a stale list", [put(0, 1, 1, "a"), op("seq", 2, 3, { result: 0 })], ["a"], {}, [LINEAR]],
  ["reads that go back", [put(0, 9, 1, "a"), get(1, 2, "a"), get(3, 4, null)], ["a"], {}, [LINEAR]],
  ["a read of a write not yet sent", [get(0, 1, "a"), unknown(1, "a", 2)], ["a"], {}, [LINEAR]],
  ["a refusal with no cause", [put(0, 1, 1, "a", { outcome: "refused", result: 1 })], [], {}, [LINEAR]],
  ["a stale task", [op("putTask", 0, 1, { value: "a" }), op("getTask", 2, 3, { result: null })], [], {}, [LINEAR]],
  [
    "a missing event",
    [op("putEvent", 0, 1, { seq: 1, value: "a" }), op("events", 2, 3, { result: "" })],
    [],
    {},
    [LINEAR],
  ],
  ["two puts of one seq", [put(0, 2, 1, "a"), put(1, 3, 1, "b")], ["a", "b"], {}, [LINEAR]],
  [
    "two successors of one version",
    [put(0, 1, 1, "a"), put(2, 3, 2, "b", { after: "a" }), put(2, 3, 3, "c", { after: "a" })],
    ["a", "b", "c"],
    {},
    [LINEAR, WINNERS],
  ],
  [
    "a fork",
    [op("record", 0, 1, { value: "a", result: 1 }), op("append", 0, 1, { value: "b", seq: 1 })],
    ["1:a", "1:b"],
    {},
    [LINEAR, WINNERS],
  ],
  [
    "a delete on a stale condition",
    [put(0, 1, 1, "a"), put(2, 3, 2, "b"), op("delete", 4, 5, { after: "a" })],
    ["a", "b"],
    {},
    [LINEAR],
  ],
  [
    "a delete refused on a true condition",
    [put(0, 1, 1, "a"), op("delete", 2, 3, { after: "a", outcome: "refused" })],
    ["a"],
    {},
    [LINEAR],
  ],
  [
    "two deletes of one version",
    [put(0, 1, 1, "a"), op("delete", 2, 3, { after: "a" }), op("delete", 2, 3, { after: "a" })],
    ["a"],
    {},
    [LINEAR, WINNERS],
  ],
  ["a batch in order", [put(0, 1, 1, "a"), op("get", 0, 1, { follows: "a", result: "a" })], ["a"], {}, []],
  [
    "a batch out of order",
    [put(0, 1, 1, "a"), op("get", 0, 1, { follows: "a", result: null })],
    ["a"],
    {},
    [LINEAR],
  ],
  ["a purged task in the feed", [], [], { purgings: [purging({})], replayed: ["gone"] }, [PURGED]],
  ["a watcher that was turned away", [], [], { watchFailures: ["410"] }, ["theFeedHasEachChangeOnce"]],
  ["views that drifted", [], ["a"], { live: { s: [], purgeableKeys: ["kept"] } }, [VIEWS]],
  ["views that failed their check", [], [], { checkFailure: "extra row" }, [VIEWS]],
  ["a purged key in a later list", [], [], { purgings: [purging({ seenAfter: ["gone"] })] }, [PURGED]],
  ["a purged key after a rebuild", [], [], { purgings: [purging({ targets: ["kept"] })] }, [PURGED]],
  ["a key that went unasked", [], [], { purgings: [purging({ purge: "none" })] }, [PURGED]],
  ["a purge that took a neighbour", [], [], { purgings: [purging({ neighbours: ["other"] })] }, [PURGED]],
])("the checkers' verdict on %s", (_name, operations, stored, more, failing) => {
  const contents = { s: stored, purgeableKeys: ["kept"] };
  expect(Object.keys(judge({ operations, purgings: [], live: contents, rebuilt: contents, ...more }))).toEqual(
    failing,
  );
});

test.each([
  { write: "putEvent", read: "events", shown: (value) => `1:${value}` },
  { write: "putTask", read: "getTask", shown: (value) => value },
])("hundreds of unknown $write operations leave the verdict within reach", ({ write, read, shown }) => {
  const lost = Array.from({ length: 200 }, (_, n) =>
    op(write, n, Number.POSITIVE_INFINITY, { seq: 1, value: `u${n}`, outcome: "unknown" }),
  );
  const verdictOn = (...seen) => {
    const reads = seen.map((value, n) => op(read, 400 + 2 * n, 401 + 2 * n, { result: shown(value) }));
    const operations = [...lost, op(write, 300, 301, { seq: 1, value: "a" }), ...reads];
    return Object.keys(judge({ operations, purgings: [], live: {}, rebuilt: {} }));
  };
  expect(verdictOn("a", "u150", "u3")).toEqual([]);
  expect(verdictOn("a", "u150", "a")).toEqual([LINEAR]);
});

test.each([
  ["every version in order", ["a", "b"], []],
  ["a gap", ["b"], ["theFeedHasEachChangeOnce"]],
  ["a repeat", ["a", "a", "b"], ["theFeedHasEachChangeOnce"]],
  ["another order", ["b", "a"], ["theFeedHasEachChangeOnce"]],
])("a feed with %s", (_, told, failing) => {
  const stored = { "k/1": ["b", "a"] };
  expect(
    Object.keys(judge({ operations: [], purgings: [], live: stored, rebuilt: stored, fed: { "k/1": told } })),
  ).toEqual(failing);
});

/** The checkers that fail a history which has only these parts, in a store that holds `stored`. */
const failingOn = (parts, stored = {}) =>
  Object.keys(judge({ operations: [], purgings: [], live: stored, rebuilt: stored, ...parts }));

const [ONE_WINNER, WHOLE] = ["equalRivalsHaveOneWinner", "commitsAreWhole"];

test.each([
  ["one winner", ["ok", "refused"], false, []],
  ["a winner who never heard", ["unknown", "refused"], false, []],
  ["two winners", ["ok", "ok"], false, [ONE_WINNER]],
  ["no winner", ["refused", "refused"], false, [ONE_WINNER]],
  ["no condition, that both succeed", ["ok", "ok"], true, []],
  ["no condition, of which one is refused", ["ok", "refused"], true, [ONE_WINNER]],
])("equal writes with %s", (_, outcomes, shared, failing) => {
  const entries = outcomes.map((outcome, rival) => ({ rival, outcome }));
  expect(failingOn({ races: [{ scope: "s", shared, entries }] })).toEqual(failing);
});

test.each([
  ["one winner", ["ok", "refused"], ["receipt 0"], []],
  ["nothing heard and nothing stored", ["unknown", "unknown"], ["prize"], []],
  ["two winners", ["ok", "ok"], ["receipt 0", "receipt 1"], [ONE_WINNER]],
  ["a second winner who never heard", ["ok", "unknown"], ["receipt 0", "receipt 1"], [ONE_WINNER]],
  ["only the receipt stored", ["ok", "refused"], ["prize", "receipt 0"], [WHOLE]],
  ["only the prize taken", ["unknown", "refused"], [], [WHOLE]],
  ["an acknowledged one lost", ["ok", "refused"], ["prize"], [WHOLE]],
  ["a refused one stored", ["unknown", "refused"], ["receipt 1"], [WHOLE]],
])("rival commits with %s", (_, outcomes, raced, failing) => {
  const entries = outcomes.map((outcome, rival) => ({ rival, outcome, receipt: `receipt ${rival}` }));
  expect(failingOn({ races: [{ scope: "s", prize: "prize", entries }] }, { raced })).toEqual(failing);
});

test.each([
  ["the first answer", { ok: true, revision: "1" }, true],
  ["another revision", { ok: true, revision: "2" }, false],
  ["a refusal", { ok: false }, false],
])("a repeat that gets %s", (_, second, sound) => {
  const repeats = [{ write: "w", first: { ok: true, revision: "1" }, second }];
  expect(failingOn({ repeats })).toEqual(sound ? [] : ["aRepeatGetsTheFirstAnswer"]);
});

test.each([
  ["every increment once", [1, 2], 2, true],
  ["an unknown increment that happened", [undefined, 2], 2, true],
  ["an unknown increment that did not", [undefined, 1], 1, true],
  ["two increments that made one count", [1, 1], 1, false],
  ["a lost increment", [1, 2], 1, false],
  ["a doubled increment", [1, 3], 3, false],
])("a counter with %s", (_, counts, count, sound) => {
  const increments = counts.map((reached) => ({ counter: "c", reached }));
  expect(failingOn({ increments }, { c: [String(count)] })).toEqual(sound ? [] : ["noIncrementIsLostOrDoubled"]);
});

test.each([
  ["in time", { 5: true, 15: true, 25: false }, true],
  ["too early", { 5: false }, false],
  ["too late", { 25: true }, false],
  ["and gives it back", { 12: false, 15: true }, false],
])("retention that takes a record %s", (_, seen, sound) => {
  const sightings = Object.entries(seen).map(([at, present]) => ({ start: Number(at), end: Number(at), present }));
  const aged = [{ name: "r", keepUntil: 10, goneBy: 20, sightings }];
  expect(failingOn({ aged })).toEqual(sound ? [] : ["retentionTakesOnlyWhatIsOld"]);
});

const [MIRROR, SCOPE] = ["aScopedMirrorEqualsTheStore", "aScopedTokenStaysInItsScope"];
const told = (type, name = "own", seq = 1) => ({ type, name, seq });
const notice = (type, name, fields = {}) => {
  const digest = createHash("sha256").update(`salt${name}`).digest("base64url").slice(0, 22);
  return { type: "purge", salt: "salt", victims: [{ type, digest, ...fields }] };
};

test.each([
  ["a key's purge", [told("put"), notice("key", "own", { all: true })], [], []],
  ["a purge of old versions", [told("put"), notice("key", "own", { all: false })], ["key own 1"], []],
  ["a task's purge", [told("event"), told("task"), notice("task", "own")], [], []],
  [
    "a purge of some calls",
    [told("call"), told("call", "own", 2), notice("calls", "own", { seqs: [1] })],
    ["calls own 2"],
    [],
  ],
  ["no word of a key's purge", [told("put")], [], [MIRROR]],
  ["no word of an orphan's purge", [told("event")], [], [MIRROR]],
  ["a purge that never was", [told("task"), notice("task", "own")], ["task own"], [MIRROR]],
  ["only an earlier version", [told("put")], ["key own 2"], [MIRROR]],
  ["a neighbour's change", [told("delete", "other")], [], [SCOPE]],
  ["a neighbour's purge", [notice("task", "other")], [], [SCOPE]],
])("a scoped watcher that hears %s", (_, toldTenant, tenant, failing) => {
  expect(failingOn({ toldTenant, tenantNames: ["own"] }, { tenant })).toEqual(failing);
});

test.each([
  ["is stopped", [], [], []],
  ["reads outside its scope", ["a secret"], [], [SCOPE]],
  ["writes outside its scope, whatever it is told", [], ["a key"], [SCOPE]],
])("a scoped token that %s", (_, got, intrusions, failing) => {
  expect(failingOn({ trespasses: [{ name: "state.get", got }] }, { intrusions })).toEqual(failing);
});

const appended = (note, place, outcome = "ok") => ({ list: "l", start: 0, end: 1, note, place, outcome });
const listed = (...saw) => ({ list: "l", start: 2, end: 3, outcome: "ok", saw });

test.each([
  ["patches of known and unknown fate", [appended("a", 1), appended("b", undefined, "unknown")], ["b", "a"], false],
  ["a lost patch", [appended("a", 0)], [], true],
  ["a patch that applied twice", [appended("a", undefined, "unknown")], ["a", "a"], true],
  ["a patch at another seq than its answer's", [appended("a", 1), appended("b", 0)], ["a", "b"], true],
  ["a note that nobody sent", [appended("a", 0)], ["a", "b"], true],
  ["a stale read of a list", [appended("a", 0), listed()], ["a"], true],
  ["a read of a list that never was", [appended("a", 0), listed("b")], ["a"], true],
])("%s", (_name, patchings, stored, isFaulty) => {
  const contents = { l: stored };
  expect(
    Object.keys(judge({ operations: [], purgings: [], patchings, live: contents, rebuilt: contents })),
  ).toEqual(isFaulty ? ["eachPatchAppliesOnce"] : []);
});
