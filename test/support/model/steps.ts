import fc from "fast-check";
import { KEYS, PRINCIPALS, SCOPES, TASKS } from "./names.ts";
import { STATES } from "./tasks.ts";

/** Random steps. They are plain data, which `run` turns into requests by what the model then holds. */

const oneOf = fc.constantFrom;
const often = (times: number, value) => Array(times).fill(value);
const step = (type, weight, fields) => ({ weight, arbitrary: fc.record({ type: fc.constant(type), ...fields }) });

const [key, task_id, principal] = [KEYS, TASKS, PRINCIPALS].map((names) => oneOf(...names));
const TIMES = [1, 2, 3, 4, 5, 6, 7, 8, 9];
/** The last three are no time. */
const time = oneOf(...TIMES, ...TIMES, 0, 1e11, 1.8e12);
const before = oneOf(...TIMES, "an hour ago", "an hour ago", ...often(4, "in an hour"));
/** Mostly sound records at the end of their chain, so that checks get far. */
const TWISTS = [...often(12, "none"), "gap", "back", "back", "hash"];
/** A shared id is also that of other writes, of any kind. */
const id = oneOf("none", "own", "own", "own", "shared");
const condition = oneOf(...often(5, "none"), "latest", "latest", "stale", "absent");

const put = {
  op: fc.constant("put"),
  condition,
  rise: oneOf(0, 1, 1, 1, 2),
  /** "stored" is the seq and the bytes that the key has. */
  content: oneOf(...often(7, "new"), "tombstone", "stored"),
  /** Makes a credential of a key that is usually none, and the other way round. */
  otherKind: oneOf(...often(15, false), true),
};
const remove = { op: fc.constant("delete"), condition };
/** Of the note that a version adds. A few small ones fit in a row, and a few of the largest in none. */
const noteBytes = oneOf(40, 40, 150, 700, 5000);
const change = oneOf(...often(6, "add"), "drop", "drop", "shuffle", "fail");
const patch = {
  op: fc.constant("patch"),
  condition,
  rise: oneOf(...often(5, undefined), 0, 2),
  change: fc.oneof(...often(4, change), oneOf("tombstone", "otherKind", "break")),
  noteBytes,
  hasInitial: fc.boolean(),
};
const write = (key) =>
  fc.oneof(
    ...often(4, fc.record({ key, ...put })),
    ...often(2, fc.record({ key, ...remove })),
    ...often(2, fc.record({ key, ...patch })),
  );
/** Many versions of one value, each a patch or a put of the whole. */
const growth = {
  noteBytes,
  versions: fc.array(fc.record({ change, isPut: oneOf(false, false, true) }), {
    minLength: 3,
    maxLength: 20,
    size: "max",
  }),
};
const prefix = oneOf("p/a", "p/a/run/", "p/a/cred", "p/ab/run/1", "org/team/a1", "org");
const commit = oneOf(...SCOPES).chain((keys) =>
  fc.uniqueArray(write(oneOf(...keys)), { selector: (op) => op.key, minLength: 1, maxLength: 3 }),
);
const batchKey = oneOf(...KEYS, ...often(4, KEYS[0]), ...often(4, KEYS[2]));
const batchOp = fc.oneof(...often(3, write(batchKey)), fc.record({ op: fc.constant("get"), key: batchKey }));

export const steps = (length: number) =>
  fc.array(
    fc.oneof(
      step("write", 20, { write: write(key), id }),
      step("commit", 7, { ops: commit, id }),
      step("batch", 4, { ops: fc.array(batchOp, { minLength: 1, maxLength: 5 }), id: oneOf("none", "own", "own") }),
      step("purgeState", 3, { prefix }),
      step("purgeState", 3, { prefix, keep_latest: fc.constant(true) }),
      step("growKey", 3, { key, ...growth, purgeAt: fc.nat(25) }),
      step("growTask", 1, { task_id, principal, ...growth }),
      step("patchTask", 4, { task_id, state: oneOf(undefined, ...STATES), change, noteBytes, condition, id }),
      step("putTask", 8, {
        task_id,
        principal,
        state: oneOf(...STATES, STATES[0]),
        updated_at: fc.oneof(...often(9, time), fc.constant(1e11 - 1)),
        condition,
        id,
      }),
      step("appendEvent", 12, { task_id, principal, ts: time, twist: oneOf(...TWISTS), id }),
      step("purgeTasks", 6, { before, orphans: oneOf(true, true, false) }),
      step("lateEvent", 2, { task_id, principal }),
      step("appendCall", 10, {
        principal,
        ts: time,
        twist: oneOf(...TWISTS, ...often(8, "first")),
        request_id: oneOf("", "r1", "r2"),
      }),
      step("recordCalls", 6, {
        principal,
        ts: fc.option(time, { nil: undefined }),
        times: fc.integer({ min: 1, max: 9 }),
        request_id: oneOf("", "", "r1"),
      }),
      step("purgeCalls", 4, { before }),
      step("repeat", 12, { back: fc.nat(30) }),
      step("rival", 8, {
        back: oneOf(0, 0, 0, 1, 2),
        id: oneOf("none", "own"),
        differs: oneOf(false, false, true),
      }),
      step("repeatOvertaken", 3, { write: write(oneOf(...KEYS.filter((key) => key.includes("/cred/")))) }),
      step("repeatCommit", 3, { ops: commit }),
      step("repeatLate", 1, { write: write(key) }),
    ),
    { minLength: length, maxLength: length },
  );
