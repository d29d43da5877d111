import { expect, onTestFinished, test } from "vitest";
import { Envelope, open } from "../../src/store/index.ts";

export const envelope = (seq, state: unknown = { step: 1 }) =>
  Envelope.create({ kind: "run", id: "r", instance: "a1", seq, state });

export async function opened(config, options = {}) {
  const store = await open(config, options);
  onTestFinished(() => store.close());
  return store;
}

export const failure = (kind, text = "") => ({ name: "StoreError", kind, message: expect.stringContaining(text) });

const IDS = [
  "a/b//c/",
  "q?x=1&y#z",
  "100%2F+",
  "../../../../../up",
  "x/./y",
  'say "hi" \\',
  "é🙂 ",
  "{key}$&",
  "Case",
  "case",
];

const CHECKS = {
  async "a seq must rise"(store) {
    const key = "cas/a1/run/r";
    const third = envelope(3);
    expect(await store.get(key)).toBeUndefined();
    expect(await store.put(key, 1, envelope(1))).toEqual({ ok: true });
    expect(await store.put(key, 3, third)).toEqual({ ok: true });
    expect(await store.put(key, 2, envelope(2))).toEqual({ ok: false, latest: 3 });
    expect(await store.put(key, 3, envelope(3, "other"))).toEqual({ ok: false, latest: 3 });
    expect(await store.put(key, 3, third)).toEqual({ ok: true });
    expect(await store.get(key)).toEqual(third);
  },

  async "a seq pins a version where there is history"(store, { history }) {
    for (const seq of [1, 2]) await store.put("pin/a1/run/r", seq, envelope(seq));
    expect((await store.get("pin/a1/run/r", 1)).seq).toBe(history ? 1 : 2);
  },

  async "one of many writers wins"(store) {
    const racers = Array.from({ length: 8 }, (_, n) => store.put("race/a1/run/r", 1, envelope(1, n)));
    const won = (await Promise.all(racers)).flatMap(({ ok }, n) => (ok ? [n] : []));
    expect(won).toEqual([(await store.get("race/a1/run/r")).state]);
  },

  async "a tombstone hides a key but guards it, and a delete frees it"(store) {
    const key = "gone/a1/run/r";
    await store.put(key, 1, envelope(1));
    await store.put(key, 2, envelope(2, null));
    expect([await store.get(key), await store.list("gone/a1/")]).toEqual([undefined, []]);
    expect(await store.put(key, 1, envelope(1))).toEqual({ ok: false, latest: 2 });
    await store.put(key, 3, envelope(3));
    await store.delete(key);
    await store.delete(key);
    expect([await store.get(key), await store.list("gone/a1/")]).toEqual([undefined, []]);
    expect(await store.put(key, 1, envelope(1))).toEqual({ ok: true });
  },

  async "any id stays itself"(store) {
    const keys = [...IDS, "long".repeat(200)].map((id) => `ids/a1/run/${id}`);
    for (const key of [...keys, "ids/a1/timer/t"]) await store.put(key, 4, envelope(4, key));
    for (const key of keys) expect((await store.get(key)).state).toBe(key);
    expect(await store.list("ids/a1/ru")).toEqual(keys.toSorted().map((key) => ({ key, seq: 4 })));
    expect(await store.list("ids/a1/run/q?x=1&")).toHaveLength(1);
  },

  async "content and large integers are unchanged"(store) {
    const seq = 2n ** 63n - 1n;
    const names = JSON.parse('{"__proto__": {"a": 1}, "constructor": "c", "valueOf": 2}');
    const state = [seq, -seq, 0.1, 1e300, "9007199254740993", '\0\n"{seq}$1\u2028', names, "é".repeat(200_000)];
    const sent = { ...envelope(seq, state), extra: [null] };
    await store.put("exact/a1/run/r", seq, sent);
    expect(await store.get("exact/a1/run/r")).toEqual(sent);
    expect(await store.put("exact/a1/run/r", 1, envelope(1))).toEqual({ ok: false, latest: seq });
    expect(await store.list("exact/a1/")).toEqual([{ key: "exact/a1/run/r", seq }]);
  },

  async "what could not be read back is not stored"(store) {
    const put = (value) => store.put("bad/a1/run/r", 1, value);
    await expect(put(envelope(1, "x".repeat(500_000)))).rejects.toMatchObject(
      failure("TooLarge", "max_value_bytes"),
    );
    for (const value of [{ ...envelope(1), v: 3 }, envelope(2), { state: 1 }, "text"]) {
      await expect(put(value)).rejects.toMatchObject(failure("Corrupt"));
    }
    expect(await store.get("bad/a1/run/r")).toBeUndefined();
  },

  async "a closed store refuses calls"(store) {
    const last = store.put("end/a1/run/r", 1, envelope(1));
    await store.close();
    expect(await last).toEqual({ ok: true });
    await expect(store.get("end/a1/run/r")).rejects.toMatchObject(failure("Io", "closed"));
  },
};

/** `start` gives an agent's settings. The checks share one server, which is slow to start. */
export function keepsContract(name, traits, start) {
  test(`${name} keeps the store contract`, async () => {
    const settings = await start();
    const store = await opened({
      ...settings,
      store: { timeout: "1m", max_value_bytes: 500_000, ...settings.store },
    });
    for (const [rule, check] of Object.entries(CHECKS)) {
      await check(store, traits).catch((error) => {
        error.message = `${rule}: ${error.message}`;
        throw error;
      });
    }
  });
}
