import { setImmediate as tick } from "node:timers/promises";
import { withTimeout } from "@statekeel/base";
import { expect, onTestFinished, test, vi } from "vitest";
import { until } from "../servers/process.ts";
import { scratch } from "../support/deployment.ts";
import { openInProcess } from "../support/in-process.ts";

/** Holds every call of a method until the returned function is called. */
function gate(object, method) {
  const original = object[method];
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  const spy = vi.spyOn(object, method).mockImplementation(function (...args) {
    return opened.then(() => original.apply(this, args));
  });
  onTestFinished(() => spy.mockRestore());
  return { open, reached: () => until(`${method} was called`, () => spy.mock.calls.length > 0) };
}

test("a writer that gives up its partition answers for the commands in flight and those being decided", async () => {
  const store = await openInProcess(scratch("handover"));
  const { writer } = store.roles;
  const [partition] = store.log.partitions;
  const { term } = await until("a term began", () => writer.handshake(0, -1));
  const submit = async (key) => {
    const put = { seq: 1n, envelope: Buffer.from('{"state":1}'), tombstone: false, kind: "" };
    const command = {
      type: "state.write",
      writes: [{ id: key, key, put, ifRevision: null }],
      latestOnlyKinds: [],
      request: "",
    };
    return (await writer.submit(0, term, [{ id: key, tokenName: "", command, searchFrom: null }], () => false))
      .results[0].kind;
  };

  const append = gate(partition, "append");
  const flying = submit("a");
  await append.reached();
  const lookup = gate(Object.getPrototypeOf(store.views.view(partition.id)), "get");
  const deciding = submit("b");
  await lookup.reached();
  const stopped = writer.stop();
  lookup.open();
  await tick();

  expect(await withTimeout(Promise.all([flying, deciding]), 20_000, "the writer")).toEqual([
    "maybe_stored",
    "not_stored",
  ]);
  append.open();
  await stopped;
  await store.close();
});
