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
