import { expect, test } from "vitest";
import { RecordSource } from "../src/record-source.ts";

test("local edits stand in for a view only if they cover everything from its offset to the log's end", () => {
  const source = new RecordSource({});
  for (const [from, next] of [
    [2, 4],
    [5, 7],
    [7, 9],
  ])
    source.onAppend({ from, next, edits: from, bytes: 1 });
  expect([source.editsBetween(5, 9), source.editsBetween(6, 7), source.editsBetween(7, 9)]).toEqual([
    [7, 5],
    [7, 5],
    [7],
  ]);
  // Someone else appended at 4, and at 9.
  expect([source.editsBetween(4, 9), source.editsBetween(2, 4), source.editsBetween(5, 10)]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});
