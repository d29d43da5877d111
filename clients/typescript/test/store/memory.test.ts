import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { key, MemoryStore, open, parseKey, StoreError, withRetry } from "../../src/store/index.ts";
import { envelope, failure, keepsContract } from "./contract.ts";

const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});

keepsContract("memory", { history: true }, () => ({ store: { kind: "memory" } }));

test("open warns of memory, ignores the agent's own settings, and gives nothing for none", async () => {
  warn.mockClear();
  const store = await open({ kind: "memory", retention: { runs: { keep_last: 1 } }, on_error: "degrade" });
  expect(store.prefix).toBe("agentd");
  expect(warn.mock.calls).toEqual([[expect.stringContaining("not durable"), expect.anything()]]);
  expect([await open({ kind: "none" }), await open({})]).toEqual([undefined, undefined]);
});

test("withRetry outlasts Io errors, up to its bound, and retries no other", async () => {
  const store = new MemoryStore();
  const put = () => store.put("k", 1, envelope(1));
  store.failNext(5);
  await expect(withRetry(put)).rejects.toMatchObject(failure("Io"));
  expect(await withRetry(put)).toEqual({ ok: true });
  const corrupt = vi.fn().mockRejectedValue(new StoreError("Corrupt", "no"));
  await expect(withRetry(corrupt)).rejects.toMatchObject(failure("Corrupt"));
  expect(corrupt).toHaveBeenCalledOnce();
});

test("one key can be refused, and latency meets the timeout", async () => {
  const store = await open({ kind: "memory", timeout: "20ms" });
  const allow = store.refuse("a");
  await expect(store.put("a", 1, envelope(1))).rejects.toMatchObject(failure("Io"));
  expect(await store.put("b", 1, envelope(1))).toEqual({ ok: true });
  allow();
  expect(await store.put("a", 1, envelope(1))).toEqual({ ok: true });
  store.setLatency(3_600_000);
  await expect(store.get("a")).rejects.toMatchObject(failure("Io", "over 20 ms"));
});

test("parseKey undoes key, and only for its own instance", () => {
  const segment = fc.string().filter((text) => !text.includes("/"));
  const property = fc.property(fc.string(), segment, segment, fc.string(), (prefix, instance, kind, id) => {
    expect(parseKey(prefix, instance, key(prefix, instance, kind, id))).toEqual({ kind, id });
    expect(parseKey(prefix, instance, key(prefix, `${instance}x`, kind, id))).toBeUndefined();
  });
  fc.assert(property, { seed: 1 });
});
