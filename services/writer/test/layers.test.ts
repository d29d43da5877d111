import { stateRows } from "@statekeel/machine";
import { LayerCache } from "@statekeel/projection";
import { expect, test } from "vitest";
import { WriterLayers } from "../src/layers.ts";

test("a layer that a row held is at hand before it has landed, and until the command that loaded it is decided", () => {
  const cache = new LayerCache();
  const layers = new WriterLayers({ partition: { id: { index: 0 } }, backends: { layers: cache } });
  const bytes = Buffer.from('{"state":1}');
  const payload = { encoding: "identity", bytes, size: 0, bases: [] };
  layers.add({ type: "StateVersion", id: "k", header: { offset: 5 }, payload });

  const place = { rowKey: stateRows.key("k"), version: 5, offset: 5, whole: true };
  expect(layers.load([place])).toBeUndefined();
  layers.confirm(6);
  expect([layers.peek(place), cache.all()]).toEqual([bytes, []]);
});
