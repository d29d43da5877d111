import { expect, test } from "vitest";
import { withHoles } from "../src/parts/holes.ts";

test.each([
  ["purged at both ends", [3], { ok: true, count: 1, purged: 4 }, ["warn Seqs 4 to 5", 3, "warn Seqs 1 to 2"]],
  ["a page newer than its verdict", [5, 3, 2, 1], { ok: true, count: 2 }, [5, "neutral Seq 4", 3, 2, 1]],
  [
    "a loss beside a purge",
    [5],
    { count: 0, purged: 3, seq: 5, kind: "sequence_break" },
    [5, "bad The chain breaks at seq 5", "bad Seq 4", "warn Seqs 1 to 3"],
  ],
  ["a break among purged records", [], { count: 0, seq: 1, kind: "digest_mismatch" }, ["bad Seq 1"]],
  ["no verdict yet", [3, 1], undefined, [3, "neutral Seq 2", 1]],
])("the holes of a chain: %s", (_, seqs, verdict, expected) => {
  const entries = withHoles(
    seqs.map((seq) => ({ seq })),
    verdict,
    undefined,
    true,
  );
  expect(entries.map(({ seq, tone, text }) => seq ?? `${tone} ${text.split(":")[0]}`)).toEqual(expected);
});
