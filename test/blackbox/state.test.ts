import { describe, expect, test } from "vitest";
import { deploy, SHAPES } from "../support/deployment.ts";
import { range } from "../support/http.ts";

const KEY = "p/a1/run/1";

describe.each(SHAPES)("state: $name", (shape) => {
  test("a put needs a higher seq, a retry stores nothing, and a delete starts the key afresh", async () => {
    const { http } = await deploy(shape);
    expect((await http.call("state.get", { key: KEY })).body).toMatchObject({ status: 404, code: "absent" });

    const first = await http.put(KEY, 1, "one");
    expect(first.body).toEqual({ ok: true, seq: 1, revision: expect.any(String) });
    const gap = await http.put(KEY, 7, "seven");
    expect((await http.put(KEY, 7, "seven")).body).toEqual(gap.body);
    for (const [seq, state] of [
      [7, "other"],
      [6, "lower"],
      [1, "one"],
    ]) {
      const refused = await http.put(KEY, seq, state);
      expect(refused.headers["content-type"]).toMatch(/^application\/problem\+json/);
      expect([refused.status, refused.body]).toMatchObject([409, { code: "conflict", ok: false, latest: 7 }]);
    }
    expect(await http.call("state.get", { key: KEY, seq: null })).toMatchObject({
      text: '{"state":"seven"}',
      revision: gap.body.revision,
    });

    for (const key of [KEY, KEY, "never/there"])
      expect(await http.ok("state.delete", { key })).toEqual({ ok: true });
    expect(await http.stateOf(KEY)).toBeUndefined();
    const again = await http.put(KEY, 1, "again");
    expect(again.body.revision).not.toBe(first.body.revision);
    expect(await http.stateOf(KEY, { seq: 1 })).toBe("again");
    expect(await http.stateOf(KEY, { seq: 7 })).toBe("seven");
    expect(await http.stateOf(KEY, { seq: 3 })).toBeUndefined();
    expect(await http.stateOf(KEY, { revision: first.body.revision })).toBe("one");

    const { versions } = await http.ok("state.history", { key: KEY });
    expect(versions.map(({ seq, deleted }) => [seq, deleted])).toEqual([
      [1, undefined],
      [7, true],
      [7, undefined],
      [1, undefined],
    ]);
    expect(await http.stateOf(KEY, { revision: versions[1].revision })).toBeUndefined();
    expect(Math.abs(Date.parse(versions[0].time) - Date.now())).toBeLessThan(600_000);

    // A tombstone reads as absent, and its seq still guards the key.
    await http.put(KEY, 5, null);
    expect(await http.stateOf(KEY)).toBeUndefined();
    expect(await http.ok("state.list", { prefix: "" })).toEqual({ keys: [] });
    expect((await http.put(KEY, 4)).body).toMatchObject({ code: "conflict", latest: 5 });
    expect((await http.put(KEY, 5, null)).status).toBe(200);
    expect((await http.put(KEY, 6)).status).toBe(200);
  });

  test("if_revision makes a write exact, even against a rival with the same bytes", async () => {
    const { http } = await deploy(shape);
    const one = (await http.put(KEY, 1, "one", { if_revision: "" })).body;
    expect((await http.put(KEY, 1, "one", { if_revision: "" })).status).toBe(409);
    expect((await http.put(KEY, 2, "x", { if_revision: "" })).body).toMatchObject({
      code: "conflict",
      revision: one.revision,
    });
    expect((await http.put(KEY, 2, "x", { if_revision: "made-up" })).status).toBe(409);
    expect((await http.put(KEY, 1, "x", { if_revision: one.revision })).status).toBe(409);

    const two = (await http.put(KEY, 2, "two", { if_revision: one.revision })).body;
    expect((await http.put(KEY, 2, "two", { if_revision: one.revision })).status).toBe(409);
    expect((await http.put(KEY, 3, "x", { if_revision: one.revision })).body).toMatchObject({ latest: 2 });
    expect((await http.call("state.delete", { key: KEY, if_revision: one.revision })).status).toBe(409);
    for (const status of [200, 409])
      expect((await http.call("state.delete", { key: KEY, if_revision: two.revision })).status).toBe(status);

    // The same seq and bytes in the key's next life are another version.
    await http.put(KEY, 2, "two");
    expect((await http.put(KEY, 3, "x", { if_revision: two.revision })).status).toBe(409);
    expect((await http.call("state.delete", { key: KEY, if_revision: two.revision })).status).toBe(409);
    const other = (await http.put("p/a1/run/2", 1)).body;
    expect(await http.stateOf(KEY, { revision: other.revision })).toBeUndefined();
  });

  test("envelopes, keys and seqs come back exactly, also from the log alone", async () => {
    const store = await deploy(shape);
    const { http } = store;
    const odd = String.raw`{ "z":9007199254740993,"state" : {"a":1.0,"n":"\u0000","s":"\ud83d","__proto__":{"x":1e400},"a":"é😀"}, "v":2 }`;
    const large = odd.replace('"z"', `"pad":"${"x".repeat(100_000)}","z"`);
    const keys = ["a", "A", "a ", "a\0", "a/../b?c#d%2F", "{a}:b", "__proto__", "é/😀/\n", "k".repeat(2048), "!"];
    const max = "9223372036854775807";
    for (const [index, key] of keys.entries()) {
      const body = `{"key":${JSON.stringify(key)},"seq":${max},"state":${index % 2 ? odd : large}}`;
      for (const _ of range(2)) expect((await http.call("state.put", body)).text).toContain(`"seq":${max},`);
    }
    await store.crash();
    for (const [index, key] of keys.entries()) {
      expect((await http.call("state.get", { key })).text).toBe(index % 2 ? odd : large);
    }
    const changed = `{"key":"a","seq":${max},"state":${large.replace("xx", "xy")}}`;
    expect((await http.call("state.put", changed)).text).toContain(`"latest":${max}`);
    const batch = await http.call("state.batch", { ops: [{ op: "get", key: "A" }] });
    expect(batch.text).toContain(`"state":${odd}`);
    expect((await http.call("state.list", { prefix: "A" })).text).toBe(`{"keys":[{"key":"A","seq":${max}}]}`);
  });

  test("a list is in UTF-8 byte order across partitions, and its pages hold each key once", async () => {
    const { http } = await deploy(shape);
    const odd = ["p/\uffff/x", "p/😀/x", "p/a1", "p/a1/", "p/a1/\0", "p/a10/x", "q"];
    const keys = [...odd, ...range(1100).map((n) => `p/a${n % 7}/run/${n}`)];
    for (const part of [keys.slice(0, 1000), keys.slice(1000)]) {
      await http.ok("state.batch", { ops: part.map((key) => ({ op: "put", key, seq: 3, state: { state: 1 } })) });
    }
    const sorted = keys.sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
    for (const prefix of ["", "p/", "p/a1", "p/a1/", "p/a1/run/1", "p/😀", "nothing"]) {
      const expected = sorted.filter((key) => key.startsWith(prefix)).map((key) => ({ key, seq: 3 }));
      expect(await http.ok("state.list", { prefix })).toEqual({ keys: expected });
      const pages = await http.pages("state.list", { prefix, limit: 123 });
      expect(pages.flatMap((page) => page.keys)).toEqual(expected);
      expect(pages).toHaveLength(Math.max(1, Math.ceil(expected.length / 123)));
    }
  });

  test("every version of a long history can be listed, and read by seq", async () => {
    const { http } = await deploy(shape);
    const puts = (seqs, life) =>
      seqs.map((seq) => ({ op: "put", key: KEY, seq, state: { state: `${life}${seq}` } }));
    await http.ok("state.batch", {
      ops: [...puts(range(270, 1), "old"), { op: "delete", key: KEY }, ...puts(range(20, 1), "new")],
    });
    const expected = [...range(270, 1), 270, ...range(20, 1)].reverse();
    expect((await http.ok("state.history", { key: KEY })).versions.map(({ seq }) => seq)).toEqual(expected);
    const pages = await http.pages("state.history", { key: KEY, limit: 37 });
    expect(pages.flatMap(({ versions }) => versions.map(({ seq }) => seq))).toEqual(expected);
    for (const seq of [1, 16, 20, 21, 32, 255, 256, 257, 270]) {
      expect(await http.stateOf(KEY, { seq })).toBe(`${seq <= 20 ? "new" : "old"}${seq}`);
    }
    expect(await http.ok("state.history", { key: "none" })).toEqual({ versions: [] });
  });

  test("a batch gives each operation its own outcome, and a commit is all or nothing", async () => {
    const { http } = await deploy(shape);
    const put = (key, seq, more = {}) => ({ op: "put", key, seq, state: { state: seq }, ...more });
    const get = { op: "get", key: KEY };
    const { results } = await http.ok("state.batch", {
      ops: [get, put(KEY, 2), put(KEY, 1), get, put("q/b/c", 1), { op: "delete", key: KEY }, get],
    });
    expect(results).toMatchObject([
      { ok: true, state: null },
      { ok: true, seq: 2 },
      { ok: false, code: "conflict", latest: 2 },
      { ok: true, state: { state: 2 }, revision: results[1].revision },
      { ok: true, seq: 1 },
      { ok: true },
      { ok: true, state: null },
    ]);

    await http.put("p/a1/x", 5);
    await http.put("p/a1/gone", 1);
    const ops = [put("p/a1/y", 1), { op: "delete", key: "p/a1/gone" }];
    const refused = await http.call("state.commit", { ops: [...ops, put("p/a1/x", 4)] });
    expect(refused.body).toMatchObject({ status: 409, ok: false, latest: 5, index: 2 });
    expect((await http.ok("state.list", { prefix: "p/a1/" })).keys.map(({ key }) => key)).toEqual([
      "p/a1/gone",
      "p/a1/x",
    ]);

    const commit = { ops: [...ops, put("p/a1/x", 6), { op: "delete", key: "p/a1/never" }] };
    const done = await http.ok("state.commit", commit);
    expect(await http.ok("state.commit", commit)).toEqual(done);
    expect((await http.call("state.get", { key: "p/a1/x" })).revision).toBe(done.results[2].revision);
    expect((await http.ok("state.list", { prefix: "p/a1/" })).keys).toEqual([
      { key: "p/a1/x", seq: 6 },
      { key: "p/a1/y", seq: 1 },
    ]);
    await http.ok("state.commit", { ops: range(1000).map((n) => put(`p/big/${n}`, 1)) });
    expect((await http.ok("state.list", { prefix: "p/big/" })).keys).toHaveLength(1000);
  });

  test("of 50 puts racing for one seq, one wins, and a get after a put sees it", async () => {
    const { http } = await deploy(shape);
    for (const seq of range(5, 1)) {
      const answers = await Promise.all(range(50).map((racer) => http.put(KEY, seq, racer)));
      expect(answers.map(({ status }) => status).sort()).toEqual([200, ...Array(49).fill(409)]);
      expect(await http.stateOf(KEY)).toBe(answers.findIndex(({ status }) => status === 200));
    }
    const client = async (n) => {
      for (const seq of range(30, 1)) {
        await http.put(`p/c${n}/k`, seq, seq);
        expect(await http.stateOf(`p/c${n}/k`)).toBe(seq);
      }
    };
    await Promise.all(range(8).map(client));
  });

  test("six 7 MiB envelopes at once are all stored, and the limit is exact", async () => {
    const { http } = await deploy(shape);
    const states = range(6).map((n) => String(n).repeat(7 * 2 ** 20));
    const answers = await Promise.all(states.map((state, n) => http.put(`p/a1/artifact/${n}`, 1, state)));
    expect(answers.map(({ status }) => status)).toEqual(Array(6).fill(200));
    for (const [n, state] of states.entries())
      expect((await http.stateOf(`p/a1/artifact/${n}`)) === state).toBe(true);

    const fill = "x".repeat(8 * 2 ** 20 - 64 * 1024 - '{"state":""}'.length);
    expect((await http.put(KEY, 1, fill)).status).toBe(200);
    expect((await http.put(KEY, 2, `${fill}x`)).body).toMatchObject({ status: 413, code: "too_large" });
    const { results } = await http.ok("state.batch", { ops: range(9).map(() => ({ op: "get", key: KEY })) });
    expect(results.map(({ ok, code }) => code ?? ok)).toEqual([...Array(8).fill(true), "too_large"]);
  });

  test("the REST form reaches the same records", async () => {
    const { http } = await deploy(shape);
    const key = "p/a 1/run/x?y#z%/../é+";
    const path = `/v1/kv/${encodeURIComponent(key)}`;
    const envelope = '{\r\n  "state": 1.0\r\n}\r\n';
    const first = await http.send("PUT", `${path}?seq=1`, `\ufeff${envelope}`, { "if-none-match": "*" });
    expect(first.body).toEqual({ ok: true, seq: 1, revision: first.revision });
    expect((await http.call("state.get", { key })).text).toBe(envelope);
    expect((await http.send("PUT", `${path}?seq=2`, '{"state":2}', { "if-none-match": "*" })).status).toBe(409);
    const second = await http.send("PUT", `${path}?seq=2`, '{"state":2}', { "if-match": first.headers.etag });
    expect(await http.send("GET", path)).toMatchObject({ text: '{"state":2}', revision: second.revision });
    expect((await http.send("GET", `${path}?seq=1`)).text).toBe(envelope);

    const long = `p/plain/${"é".repeat(1000)}`;
    await http.send("PUT", `/v1/kv/${encodeURI(long)}?seq=4`, '{"state":4}');
    expect((await http.send("GET", "/v1/kv?prefix=p%2Fa+1")).body).toEqual({ keys: [{ key, seq: 2 }] });
    expect((await http.send("GET", "/v1/kv?prefix=p/plain/")).body).toEqual({ keys: [{ key: long, seq: 4 }] });
    expect((await http.send("DELETE", path, undefined, { "if-match": first.headers.etag })).status).toBe(409);
    expect((await http.send("DELETE", path)).body).toEqual({ ok: true });
    expect((await http.send("GET", path)).body.code).toBe("absent");
  });
});
