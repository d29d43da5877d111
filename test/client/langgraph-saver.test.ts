import { hash, randomBytes } from "node:crypto";
import { HumanMessage } from "@langchain/core/messages";
import { emptyCheckpoint, INTERRUPT, uuid6 } from "@langchain/langgraph-checkpoint";
import fc from "fast-check";
import { expect, test } from "vitest";
import { mirrored } from "../../clients/typescript/src/langgraph/first-layout.ts";
import { StatekeelSaver } from "../../clients/typescript/src/langgraph/index.ts";
import { segment } from "../../clients/typescript/src/langgraph/keys.ts";
import { EMBEDDED, KAFKA } from "../support/deployment.ts";
import { range } from "../support/http.ts";
import { startRelay } from "../support/relay.ts";
import { deployGuarded } from "../support/tokens.ts";
import { at, collect, connect, METADATA, openSaver, save } from "./langgraph-support.ts";

test("different names get different segments, and mirrored ids sort the other way", () => {
  const unit = fc.constantFrom(..."%/,-.0aw\\x{~\0é\uffff", "\ud83d", "\ude00", "002f");
  const text = fc.string({ unit, maxLength: 4 });
  const property = fc.property(text, text, text, (stem, x, y) => {
    const [a, b] = [stem + x, stem + y];
    expect(segment(a) + mirrored(a)).toMatch(/^[^/\p{Cs}\p{Cc}]+$/u);
    expect(segment(a) === segment(b)).toBe(a === b);
    expect(Buffer.compare(Buffer.from(mirrored(a)), Buffer.from(mirrored(b)))).toBe(Number(a < b) - Number(a > b));
  });
  fc.assert(property, { seed: 7, numRuns: 3000 });
});

test("the layout is the documented one", async () => {
  const { saver, client } = await openSaver();
  const checkpoint = {
    v: 4,
    id: "1f-0",
    ts: "2027-01-01T00:00:00.000Z",
    channel_values: { notes: ["hi"], file: new Uint8Array([1, 2]) },
    channel_versions: { notes: 1.5, file: 1.5, empty: 1.5 },
    versions_seen: {},
  };
  const config = await saver.put(at("a/b", "n".repeat(257)), checkpoint, METADATA, checkpoint.channel_versions);
  await saver.putWrites(config, [["notes", "more"]], "task", "path");
  await saver.put(config, { ...checkpoint, id: "1f-1" }, METADATA, {});
  const key = `langgraph/@a%002fb/head/%#${hash("sha256", "n".repeat(257))}`;
  expect((await client.state.list({ prefix: "" })).keys).toEqual([{ key, seq: 3 }]);
  const { channel_values, ...bare } = checkpoint;
  const values = { notes: { json: ["hi"] }, file: { type: "bytes", base64: "AQI=" } };
  const latest = { values, histories: {}, checkpoint: bare, metadata: { json: METADATA }, parent: null };
  const head = { v: 2, thread: "a/b", ns: "n".repeat(257), latest, aside: null, unordered: false, index: [] };
  expect((await client.state.get({ key, seq: 2 })).state).toEqual({
    state: { ...head, writes: [["1f-0", "task", "path", 0, "notes", { json: "more" }]] },
    seq: 2,
  });
  expect((await client.state.get({ key })).state.state).toEqual({
    ...head,
    latest: { ...latest, checkpoint: { ...bare, id: "1f-1" }, parent: "1f-0" },
    index: [["1f-0", 2]],
    writes: [],
  });
});

test("any text is a name, and deleting a thread takes that thread alone", async () => {
  const { saver, client, keys } = await openSaver();
  const long = "語".repeat(3000);
  const names = [
    "",
    "%",
    "a",
    "a/b",
    "a%002fb",
    "a1",
    "..",
    "\ud800",
    "\ud801",
    "\0\n",
    '"',
    "cred",
    long,
    `${long}!`,
  ];
  const nested = new StatekeelSaver({ client, prefix: "langgraph/a/" });
  await save(nested, at("a"), { kept: true });
  const others = await keys();
  for (const name of names)
    await saver.putWrites(await save(saver, at(name, name), { [name]: name }), [[name, 1]], name);
  expect(await collect(saver.list({}))).toHaveLength(names.length);
  for (const name of names) {
    const tuple = await saver.getTuple(at(name, name));
    expect(tuple).toMatchObject({ config: at(name, name), pendingWrites: [[name, name, 1]] });
    expect(tuple.checkpoint.channel_values).toEqual({ [name]: name });
    await saver.deleteThread(name);
    expect(await saver.getTuple(at(name, name))).toBeUndefined();
  }
  expect(await keys()).toEqual(others);
});

test("values come back exactly, with any serializer", async () => {
  const { saver, client } = await openSaver();
  const values = {
    numbers: [2 ** 60, 1e21, 0.1 + 0.2],
    text: '\0\ud800"[\\',
    nothing: null,
    unset: undefined,
    rich: [new Map([[1, new Set([2])]]), new HumanMessage("hello")],
    lookalike: { pieces: 2, state: null, v: 1, seq: 9 },
    deep: range(600).reduce((inner) => [inner], []),
  };
  expect((await saver.get(await save(saver, at("t"), values))).channel_values).toEqual(values);

  const serde = {
    dumpsTyped: async (value) => ["json", Buffer.from(typeof value === "string" ? value : "{}")],
    loadsTyped: async (_type, bytes) => Buffer.from(bytes).toString(),
  };
  const verbatim = new StatekeelSaver({ client, serde });
  const texts = { big: "9007199254740993", spaced: "[ 1.0 ]", broken: '1,"x":', plain: "[1]" };
  expect((await verbatim.get(await save(verbatim, at("u"), texts))).channel_values).toEqual(texts);
});

test("a repeated call is harmless, and a task's writes merge", async () => {
  const { saver } = await openSaver();
  const same = { id: uuid6(0), version: 1 };
  await save(saver, at("t"), { a: 1 }, same);
  await save(saver, at("t"), { a: 1 }, same);
  const config = await save(saver, at("t"), { a: 2, b: 3 }, { ...same, metadata: { ...METADATA, step: 1 } });
  await saver.putWrites(config, [[INTERRUPT, "old"]], "task");
  await Promise.all([
    saver.putWrites(config, [[INTERRUPT, "new"]], "task"),
    saver.putWrites(config, [["a", 1]], "task"),
  ]);
  await saver.putWrites(config, Object.entries({ a: 2, b: 3 }), "task");
  expect(await collect(saver.list(at("t")))).toMatchObject([
    {
      checkpoint: { channel_values: { a: 2, b: 3 } },
      metadata: { step: 1 },
      pendingWrites: [
        ["task", INTERRUPT, "new"],
        ["task", "a", 1],
        ["task", "b", 3],
      ],
    },
  ]);
});

test("a list is newest first across namespaces, and filters at any depth", async () => {
  const { saver } = await openSaver();
  const steps = range(40);
  const configs = await Promise.all(
    steps.map((step) => {
      const metadata = { ...METADATA, step, user: { tags: ["all", `mod${step % 10}`], name: "x" } };
      return save(saver, at(7, step % 2 ? "odd" : ""), {}, { id: `id${100 + step}`, metadata });
    }),
  );
  const list = async (config, options) => (await collect(saver.list(config, options))).map((t) => t.metadata.step);
  const thread = { configurable: { thread_id: "7" } };
  expect(await list(thread)).toEqual(steps.toReversed());
  expect(await list(thread, { filter: { user: { tags: ["mod3"] } }, limit: 3 })).toEqual([33, 23, 13]);
  expect(await list(at("7", "odd"), { before: configs[5] })).toEqual([3, 1]);
  expect(await list(configs[5])).toEqual([5]);
  expect(await list(thread, { limit: 0 })).toEqual([]);
});

test("a refused checkpoint leaves nothing", async () => {
  const { saver, keys } = await openSaver({ ...EMBEDDED, flags: ["--max-envelope-bytes", "2048"] });
  await expect(save(saver, at("t"), { a: 1, b: "x".repeat(4096) })).rejects.toMatchObject({ code: "too_large" });
  expect(await keys()).toEqual([]);
});

test("a checkpoint may pass the limits of an envelope and of a commit", async () => {
  const { saver, client, keys } = await openSaver(KAFKA);
  const text = (mib) => randomBytes(mib * 2 ** 19).toString("hex");
  const values = { ...range(1100), huge: text(9), a: text(6), b: text(6), c: text(6) };
  const config = await save(saver, at("t"), values);
  await saver.putWrites(config, [["huge", values.huge]], "task");
  const { checkpoint, pendingWrites } = await new StatekeelSaver({ client }).getTuple(at("t"));
  expect(Object.keys(values).filter((name) => checkpoint.channel_values[name] !== values[name])).toEqual([]);
  expect(pendingWrites[0][2] === values.huge).toBe(true);

  await client.state.purge({ prefix: (await keys()).find((key) => /\/[\da-f]{64}$/.test(key)) });
  await expect(new StatekeelSaver({ client }).getTuple(at("t"))).rejects.toThrow("is missing or changed");
  await saver.deleteThread("t");
  expect(await keys()).toEqual([]);
});

test("step 1,200 loads with little traffic, and any earlier one is found", async () => {
  const { saver, store } = await openSaver();
  const relay = await startRelay(store.http.url);
  const cold = () => new StatekeelSaver({ client: connect(relay.url) });
  const idOf = (step) => `${1e6 + step}`;
  const atStep = (step) => ({ configurable: { ...at("t").configurable, checkpoint_id: idOf(step) } });
  const put = (step) => {
    const channel_versions = { goal: 1, step };
    const checkpoint = {
      ...emptyCheckpoint(),
      id: idOf(step),
      channel_values: { goal: "g", step },
      channel_versions,
    };
    return saver.put(at("t"), checkpoint, METADATA, step === 1 ? channel_versions : { step });
  };
  for (const step of range(1200, 1)) await put(step);
  await saver.putWrites(atStep(7), [["late", 1]], "task");
  await put(1201);
  expect((await cold().get(at("t"))).channel_values).toEqual({ goal: "g", step: 1201 });
  expect(relay.bytes).toBeLessThan(3000);

  for (const step of [1, 7, 32, 33, 1023, 1024, 1025, 1026, 1200]) {
    const { checkpoint, pendingWrites } = await cold().getTuple(atStep(step));
    expect([checkpoint.channel_values.step, pendingWrites.length]).toEqual([step, step === 7 ? 1 : 0]);
    const earlier = await collect(saver.list(at("t"), { before: atStep(step), limit: 3 }));
    expect(earlier.map((tuple) => tuple.checkpoint.channel_values.step)).toEqual(
      [step - 1, step - 2, step - 3].filter((n) => n > 0),
    );
  }
  expect(await saver.getTuple(atStep("5x"))).toBeUndefined();
});

test("the latest is a run's last checkpoint whatever its id, and a copy made newest first keeps its order", async () => {
  const { saver } = await openSaver();
  const ids = async (thread) => (await collect(saver.list(at(thread)))).map(({ checkpoint }) => checkpoint.id);
  let config = at("skewed");
  for (const id of ["5", "6", "2", "3"]) {
    await saver.putWrites({ configurable: { ...config.configurable, checkpoint_id: id } }, [["early", id]], "task");
    config = await save(saver, config, { id }, { id });
  }
  expect(await ids("skewed")).toEqual(["3", "2", "6", "5"]);
  for await (const { checkpoint, pendingWrites } of saver.list(at("skewed")))
    expect(pendingWrites).toEqual([["task", "early", checkpoint.id]]);

  for (const id of [3, 2, 1])
    await save(saver, { configurable: { thread_id: "copy", checkpoint_id: `${id - 1}` } }, { id }, { id: `${id}` });
  expect(await ids("copy")).toEqual(["3", "2", "1"]);
  expect((await saver.get(at("copy"))).channel_values).toEqual({ id: 3 });
});

test("a token for the prefix is enough, and deleting needs admin", async () => {
  const { store, tokens } = await deployGuarded(EMBEDDED);
  const as = async (access) => {
    const client = connect(store.http.url, await tokens.create(access, access, "--prefix", "shop"));
    await expect.poll(() => client.state.list({ prefix: "shop/" }), { timeout: 30_000 }).toBeDefined();
    return { client, saver: new StatekeelSaver({ client, prefix: "shop" }) };
  };
  const { saver } = await as("write");
  await saver.putWrites(await save(saver, at("t"), { a: 1 }), [["a", 2]], "task");
  expect(await collect(saver.list({}))).toEqual([await saver.getTuple(at("t"))]);
  await expect(saver.deleteThread("t")).rejects.toMatchObject({ code: "forbidden" });

  const admin = await as("admin");
  await admin.saver.deleteThread("t");
  expect(await admin.client.purges.list({})).toMatchObject({ purges: [{ kind: "state", count: 1 }] });
});

test("bad input is refused with its cure", async () => {
  const { saver, client } = await openSaver();
  for (const prefix of ["", "/a", "a//b", "a/@b", "x".repeat(513), 7]) {
    expect(() => new StatekeelSaver({ client, prefix })).toThrow("prefix must be");
  }
  expect(() => new StatekeelSaver({})).toThrow("new Statekeel");
  await expect(save(saver, {}, {})).rejects.toThrow("needs a thread_id");
  await expect(save(saver, at({ id: 1 }), {})).rejects.toThrow("thread_id must be a string");
  await expect(save(saver, at("t"), {}, { id: "x".repeat(161) })).rejects.toThrow("160 characters");
  await expect(saver.deleteThread(undefined)).rejects.toThrow("needs the id");
});
