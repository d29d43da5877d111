import { EntryEncoder } from "@statekeel/log";
import { stateRows } from "@statekeel/machine";
import { LayerCache } from "@statekeel/projection";
import { expect, test } from "vitest";
import { WriterLayers } from "../src/layers.ts";

test("a layer that a row has dropped is fetched only once its append has landed", async () => {
  const bytes = Buffer.from('{"state":1}');
  const record = {
    type: "StateVersion",
    header: { offset: 5, time: 0, token: "", command: "", last: true },
    ...{ id: "k", key: "k", change: "put", seq: 1n, ordinal: 1, floor: 5, previous: -1, earlier: [] },
    payload: { encoding: "identity", bytes },
  };
  const entries = [];
  const partition = { id: { index: 0 }, read: async () => ({ entries: [...entries] }) };
  const layers = new WriterLayers({ partition, backends: { layers: new LayerCache() } }, 5);
  const place = { rowKey: stateRows.key("k"), version: 5, offset: 5, whole: true };

  layers.prefetch([place]);
  await layers.load([place], async () => {
    entries.push({ offset: 5, ...new EntryEncoder().entry(record) });
    layers.confirm(6);
  });
  expect(layers.peek(place)).toEqual(bytes);
});
