import { Document } from "@langchain/core/documents";
import {
  AIMessage,
  AIMessageChunk,
  ChatMessage,
  HumanMessage,
  RemoveMessage,
  SystemMessage,
  ToolMessage,
} from "@langchain/core/messages";
import { DeltaSnapshot, JsonPlusSerializer } from "@langchain/langgraph-checkpoint";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { Payloads } from "../src/langgraph/payloads.ts";

const serde = new JsonPlusSerializer();
const bySerde = async (value) => serde.loadsTyped(...(await serde.dumpsTyped(value)));
const throughText = (payload) => JSON.parse(JSON.stringify(payload));

const key = fc.constantFrom("a", "b_c", "lc", "type", "id", "__lc_escaped__", "1");
const data = fc.anything({
  key,
  maxDepth: 2,
  maxKeys: 3,
  withDate: true,
  withMap: true,
  withSet: true,
  withTypedArray: true,
});
const members = fc.dictionary(key, data, { maxKeys: 2, noNullPrototype: true });
const content = fc.oneof(
  fc.string(),
  fc.array(fc.record({ type: fc.constant("text"), text: fc.string() }, { noNullPrototype: true })),
);
const common = fc.record(
  {
    content,
    id: fc.option(fc.string(), { nil: undefined }),
    name: fc.string(),
    additional_kwargs: members,
    response_metadata: members,
    odd_name: data,
  },
  { requiredKeys: ["content"], noNullPrototype: true },
);
const message = fc.tuple(fc.nat(8), common, members).map(([kind, fields, args]) =>
  [
    () => new HumanMessage(fields),
    () => new SystemMessage(fields),
    () => new AIMessage(fields),
    () =>
      new AIMessage({
        ...fields,
        tool_calls: [{ id: "1", name: "f", args }],
        usage_metadata: { total_tokens: 1 },
      }),
    () => new AIMessageChunk(fields),
    () => new ToolMessage({ ...fields, tool_call_id: "1", status: "success", artifact: args }),
    () => new ChatMessage({ ...fields, role: "judge" }),
    () => new RemoveMessage({ id: "gone" }),
    () => new Document({ pageContent: "text", metadata: args }),
  ][kind](),
);
const item = fc.oneof(message, message, data, fc.record({ inner: fc.array(message, { maxLength: 2 }) }));
const value = fc.oneof(
  fc.array(item, { maxLength: 4 }),
  item,
  item.map((inner) => new DeltaSnapshot([inner])),
);

test("a value comes back as LangGraph's serializer would give it", async () => {
  const property = fc.asyncProperty(value, async (given) => {
    const payloads = new Payloads(serde);
    expect(await payloads.load(throughText(await payloads.dump(given)))).toStrictEqual(await bySerde(given));
  });
  await fc.assert(property, { seed: 1, numRuns: 1500 });
});

/** Changes one place in a value, at any depth. */
function change(value, [step, ...rest]: number[]): void {
  if (value instanceof Map || value instanceof Set) return void (value.set?.("k", step) ?? value.add(step));
  const names = Object.keys(value).filter((name) => !name.startsWith("lc_"));
  const name = names[step % names.length];
  const inner = value[name];
  if (rest.length > 0 && typeof inner === "object" && inner !== null && !ArrayBuffer.isView(inner))
    change(inner, rest);
  else if (Array.isArray(value)) value.splice(step % 3, step % 2, "put in");
  else if (step % 4 === 0) value.added = step;
  else if (typeof inner !== "object") value[name] = `changed ${step}`;
}

test("a change in place is stored, in what was saved and in what was loaded, and reaches no other load", async () => {
  const steps = fc.array(fc.nat(50), { minLength: 2, maxLength: 5 });
  const property = fc.asyncProperty(
    fc.array(message, { minLength: 1, maxLength: 3 }),
    steps,
    async (list, path) => {
      const payloads = new Payloads(serde);
      const payload = await payloads.dump(list);
      const expected = await bySerde(list);
      for (const held of [list, await payloads.load(payload)]) {
        change(held, path);
        expect(await payloads.load(await payloads.dump(held))).toEqual(await bySerde(held));
      }
      expect(await payloads.load(payload)).toStrictEqual(expected);
    },
  );
  await fc.assert(property, { seed: 2, numRuns: 700 });
});

test("a long list that is trimmed, reordered and changed in place is stored as it is", async () => {
  const edit = fc.tuple(fc.constantFrom("drop", "add", "swap", "change", "load"), fc.nat());
  const property = fc.asyncProperty(fc.array(edit, { maxLength: 12 }), async (edits) => {
    const payloads = new Payloads(serde);
    let list = Array.from({ length: 40 }, (_, n) => new HumanMessage(`${n % 7}`));
    for (const [verb, die] of edits) {
      const at = die % list.length;
      if (verb === "drop") list = list.toSpliced(at, 2);
      else if (verb === "add") list = list.toSpliced(at, 0, new AIMessage("new"));
      else if (verb === "swap") list = list.with(at, list[0]).with(0, list[at]);
      else if (verb === "change") list[at].additional_kwargs.die = die;
      const loaded = await payloads.load(await payloads.dump(list));
      expect(loaded).toEqual(await bySerde(list));
      if (verb === "load") list = loaded;
    }
  });
  await fc.assert(property, { seed: 3, numRuns: 60 });
});

test("only a new message is serialized", async () => {
  const payloads = new Payloads(serde);
  const list = await payloads.load(await payloads.dump([new HumanMessage("a"), new AIMessage("b")]));
  const [old, fresh] = [AIMessage, HumanMessage].map(({ prototype }) => vi.spyOn(prototype, "toJSON"));
  await payloads.dump([...list, new HumanMessage("c")]);
  expect([old.mock.calls.length, fresh.mock.calls.length]).toEqual([0, 1]);
  vi.restoreAllMocks();
});

test("what JSON cannot hold is stored as the serializer has it, and can always be read", async () => {
  const payloads = new Payloads(serde);
  const again = async (given) => payloads.load(throughText(await payloads.dump(given)));
  const cycle = [{ name: "a" }];
  cycle[0].list = cycle;
  for (const given of [cycle, [1n], [() => {}, undefined], new Uint8Array([1]), [new Uint8Array([1])]])
    expect(await again(given)).toStrictEqual(await bySerde(given));
  expect(await again(() => {})).toBeUndefined();

  class Whisper extends HumanMessage {
    static lc_name = () => "Whisper";
  }
  const unknown = [new HumanMessage("a"), new Whisper("b")];
  await expect(bySerde(unknown)).rejects.toThrow();
  expect(await again(unknown)).toMatchObject([{ content: "a" }, { lc: 1, kwargs: { content: "b" } }]);
  const beside = { seen: new Set([1]), byName: new Map([["w", unknown[1]]]), said: new AIMessage("c") };
  const { seen, byName, said } = await again(beside);
  expect([seen, byName.get("w").lc, said]).toEqual([beside.seen, 1, beside.said]);
  for (const depth of [60, 600]) {
    const artifact = Array(depth)
      .fill()
      .reduce((inner) => [inner], []);
    const [loaded] = await again([new ToolMessage({ content: "d", tool_call_id: "1", artifact })]);
    expect([loaded instanceof ToolMessage, loaded.content, loaded.artifact]).toEqual([true, "d", artifact]);
  }
});
