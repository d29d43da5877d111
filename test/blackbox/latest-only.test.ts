import { expect, test } from "vitest";
import { deploy, EMBEDDED } from "../support/deployment.ts";

test("--latest-only adds its kinds to cred", async () => {
  const { http } = await deploy({ ...EMBEDDED, flags: ["--latest-only", "pin"] });
  const kept = {};
  for (const kind of ["cred", "pin", "run"]) {
    const key = `p/a/${kind}/1`;
    for (const seq of [1, 2]) await http.put(key, seq);
    kept[kind] = (await http.ok("state.history", { key })).versions.length;
  }
  expect(kept).toEqual({ cred: 1, pin: 1, run: 2 });
});

test("an envelope's kind alone erases no ordinary version", async () => {
  const { http } = await deploy(EMBEDDED);
  const seqsAfter = async (key, kinds) => {
    for (const [at, kind] of kinds.entries())
      await http.ok("state.put", { key, seq: at + 1, state: { kind, state: 1 } });
    return (await http.ok("state.history", { key })).versions.map(({ seq }) => seq);
  };
  expect(await seqsAfter("p/a/run/1", ["run", "cred", "cred", "run"])).toEqual([4, 3, 2, 1]);
  expect(await seqsAfter("p/a/run/2", ["cred", "cred", "run", "run"])).toEqual([4, 3]);
  expect(await seqsAfter("p/q/a/cred/1", [undefined, "cred"])).toEqual([2]);
});
