import { expect, test } from "vitest";
import { judge } from "./checkers.ts";

const op = (kind, start, end, fields = {}) => ({ subject: "s", kind, start, end, outcome: "ok", ...fields });
const put = (start, end, seq, value, fields = {}) => op("put", start, end, { seq, value, ...fields });
const get = (start, end, result) => op("get", start, end, { result });
const unknown = (seq, value, start = 0) => put(start, Number.POSITIVE_INFINITY, seq, value, { outcome: "unknown" });
const purging = (fields) => ({ keys: ["gone"], neighbours: ["kept"], purge: "ok", seenAfter: [], ...fields });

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
  ["views that drifted", [], ["a"], { live: { s: [], purgeable: ["kept"] } }, [VIEWS]],
  ["views that failed their check", [], [], { checkFailure: "extra row" }, [VIEWS]],
  ["a purged key in a later list", [], [], { purgings: [purging({ seenAfter: ["gone"] })] }, [PURGED]],
  ["a purged key after a rebuild", [], [], { purgings: [purging({ keys: ["kept"] })] }, [PURGED]],
  ["a key that went unasked", [], [], { purgings: [purging({ purge: "none" })] }, [PURGED]],
  ["a purge that took a neighbour", [], [], { purgings: [purging({ neighbours: ["other"] })] }, [PURGED]],
])("the checkers' verdict on %s", (_name, operations, stored, more, failing) => {
  const contents = { s: stored, purgeable: ["kept"] };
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
