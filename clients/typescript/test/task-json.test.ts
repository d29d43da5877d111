import { Task } from "@a2a-js/sdk";
import fc from "fast-check";
import { expect, test } from "vitest";
import { taskFromJson, taskToJson } from "../src/a2a/task-json.ts";

test("a task converts as the SDK converts it, whatever it was before", () => {
  const part = fc.constantFrom(
    ...["a", "a", "b", ""].map((text) => ({ text })),
    { text: "a", filename: "f" },
    { text: "a", mediaType: "text/plain" },
    { text: "a", metadata: { n: 1 } },
    { url: "a" },
    { raw: "AP8=" },
    { data: [1] },
  );
  const artifact = fc.record({
    artifactId: fc.constantFrom("x", "y"),
    parts: fc.array(part, { maxLength: 4 }),
    metadata: fc.constantFrom(undefined, { n: 1 }),
  });
  const json = fc
    .array(artifact, { maxLength: 2 })
    .map((artifacts) => Task.toJSON(Task.fromJSON({ id: "t", artifacts })));
  const property = fc.property(json, json, (now, other) => {
    expect(taskFromJson(now)).toStrictEqual(Task.fromJSON(now));
    for (const before of [undefined, now, other])
      expect(JSON.stringify(taskToJson(Task.fromJSON(now), before))).toBe(JSON.stringify(now));
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("no object in a loaded task is shared with the next load", () => {
  const metadata = { list: [1] };
  const holder = { metadata, extensions: ["x"], referenceTaskIds: ["y"], parts: [{ data: metadata, metadata }] };
  const json = { id: "t", metadata, status: { message: holder }, history: [holder], artifacts: [holder] };
  const objectsIn = (value) =>
    typeof value === "object" ? [value, ...Object.values(value).flatMap(objectsIn)] : [];
  const loaded = taskFromJson(json);
  expect(loaded).toEqual(Task.fromJSON(json));
  expect(objectsIn(loaded).filter((object) => objectsIn(json).includes(object))).toEqual([]);
});
