import { describe, expect, test } from "vitest";
import { CALL, chainOf } from "../support/chains.ts";
import { BACKENDS, deploy, SPLIT } from "../support/deployment.ts";
import { inParallel, range } from "../support/http.ts";
import { callTool, STATELESS } from "../support/mcp.ts";

const MAX = "9223372036854775807";

describe.each([...BACKENDS, { name: "a process for each role", ...SPLIT }])(
  "calls, read after a crash: $name",
  (shape) => {
    test("a retry succeeds, a fork is refused, logged and counted, and every field round-trips", async () => {
      const store = await deploy(shape);
      const { http } = store;
      const text = (n) =>
        `{"principal":"p","seq":${n},"ts":${n},"server":"s","tool":"t","outcome":"o","reason":"é","tool_digest":"${"0".repeat(64)}","pin_generation":${n},"request_id":"r","prev_hash":"fake","hash":"FAKE"}`;
      for (const n of [MAX, 0]) await http.ok("calls.append", `{"call":${text(n)}}`);
      const twins = ["id", "ID", "id ", "id\0", "id:", "{id}", "\uffff", "😀"];
      for (const principal of twins)
        await http.ok("calls.append", { call: { principal, seq: 1, tool: principal } });

      await store.crash();
      await http.ok("calls.append", `{"call":${text(MAX)}}`);
      const fields = Object.keys(CALL);
      for (const field of fields) {
        const call = { ...JSON.parse(text(0)), [field]: typeof CALL[field] === "string" ? "other" : 1 };
        expect((await http.call("calls.append", { call })).body).toMatchObject({ status: 409, code: "fork" });
      }
      const forked = await callTool(http, STATELESS, "calls.append", { call: { principal: "p", seq: 0 } });
      expect(forked.body.result.structuredContent).toEqual({ ok: false, code: "fork" });
      expect((await http.send("GET", "/metrics")).text).toMatch(
        new RegExp(`^statekeel_forks_total ${fields.length + 1}$`, "m"),
      );
      await store.servers[0].process.says(/"level":"warn".*"principal":"p".*fork/);

      expect((await http.call("calls.list", { principal: "p" })).text).toBe(`{"calls":[${text(0)},${text(MAX)}]}`);
      expect((await http.call("calls.record", { call: { principal: "p" } })).status).toBe(409);
      for (const principal of twins)
        expect((await http.ok("calls.list", { principal })).calls).toEqual([
          { ...CALL, principal, seq: 1, tool: principal },
        ]);
      const sorted = [...twins, "p"].sort((a, b) => Buffer.from(a).compare(Buffer.from(b)));
      expect((await http.pages("calls.principals", { limit: 2 })).flatMap(({ principals }) => principals)).toEqual(
        sorted,
      );
    });

    test("many gateways extend one chain, and a repeated request id returns the first record", async () => {
      const store = await deploy(shape);
      const { http } = store;
      const record = (request_id, tool = "t") =>
        http.ok("calls.record", { call: { principal: "p", ts: 5, tool, request_id } });
      const records = await Promise.all(range(200).map((n) => record(`r${n % 100}`)));
      expect(records.slice(100)).toEqual(records.slice(0, 100));

      await store.crash();
      expect(await record("r7", "another tool")).toEqual(records[7]);
      expect([(await record("")).seq, (await record("")).seq]).toEqual([101, 102]);
      const calls = (await http.pages("calls.list", { principal: "p", limit: 33 })).flatMap((page) => page.calls);
      expect(calls.slice(0, 100)).toEqual(records.slice(0, 100).sort((a, b) => a.seq - b.seq));
      expect(await http.ok("calls.verify", { principal: "p" })).toEqual({ ok: true, count: 102 });

      // The chain goes on from its head when nothing else is left of it.
      expect(await http.ok("calls.purge", { before: 6 })).toEqual({ purged: 102 });
      await store.crash();
      expect(await http.ok("calls.principals", {})).toEqual({ principals: [] });
      expect(await record("r7")).toMatchObject({ seq: 103, prev_hash: calls[101].hash });
      expect(await http.ok("calls.verify", { principal: "p" })).toEqual({ ok: true, count: 1, purged: 102 });
    });

    test("a purge leaves holes anywhere, is no break, and hides none", async () => {
      const store = await deploy(shape);
      const { http } = store;
      // Old runs at the start, in the middle and at the end, and one call exactly at the cut-off.
      const times = range(90, 1).map((seq) => (seq === 40 || seq === 42 ? 100 : 99));
      const chains = {
        sound: (calls) => calls,
        altered: (calls) => calls.with(19, { ...calls[19], tool: "altered" }),
        dropped: (calls) => calls.toSpliced(19, 1),
        relinked: (calls) => [
          ...calls.slice(0, 32),
          ...chainOf({ principal: "relinked", tool: "other" }, times).slice(32),
        ],
        headless: (calls) => calls.slice(1),
      };
      const calls = Object.entries(chains).flatMap(([principal, change]) => change(chainOf({ principal }, times)));
      await inParallel(calls, (call) => http.ok("calls.append", { call }));
      const verdicts = () =>
        Promise.all(Object.keys(chains).map((principal) => http.ok("calls.verify", { principal })));
      const expected = [
        { ok: true },
        { ok: false, seq: 20, kind: "digest_mismatch" },
        { ok: false, seq: 21, kind: "sequence_break" },
        { ok: false, seq: 33, kind: "link_mismatch" },
        { ok: false, seq: 2, kind: "sequence_break" },
      ];
      expect(await verdicts()).toMatchObject(expected);

      expect(await http.ok("calls.purge", { before: 100, dry_run: true })).toEqual({ purged: calls.length - 10 });
      const counts = await Promise.all(range(2).map(() => http.ok("calls.purge", { before: 100 })));
      expect(counts[0].purged + counts[1].purged).toBe(calls.length - 10);

      await store.crash();
      expect(await verdicts()).toMatchObject(expected);
      expect((await verdicts())[0]).toEqual({ ok: true, count: 2, purged: 88 });
      expect((await http.ok("calls.list", { principal: "sound" })).calls).toEqual([calls[39], calls[41]]);
      for (const index of [0, 40, 89]) {
        expect((await http.call("calls.append", { call: calls[index] })).body).toMatchObject({
          status: 409,
          code: "purged",
        });
      }
      // A call that was late, not purged, still has its place, however old it is.
      await http.ok("calls.append", { call: chainOf({ principal: "dropped" }, times)[19] });
      expect(await http.ok("calls.verify", { principal: "dropped" })).toEqual({ ok: true, count: 3, purged: 87 });
    });

    test("a check that runs beside appends and purges sees no break", async () => {
      const { http } = await deploy(shape);
      const record = (ts) => http.ok("calls.record", { call: { principal: "p", ts } });
      await inParallel(range(2500, 1), record);
      let busy = true;
      const work = Promise.all([
        http.ok("calls.purge", { before: 2001 }),
        inParallel(range(300, 3000), record, 4),
      ]).finally(() => {
        busy = false;
      });
      while (busy) expect(await http.ok("calls.verify", { principal: "p" })).toMatchObject({ ok: true });
      await work;
      expect(await http.ok("calls.verify", { principal: "p" })).toEqual({ ok: true, count: 800, purged: 2000 });
    });
  },
);
