import { FORMAT_VERSION } from "@statekeel/schemas";
import { expect, test } from "vitest";
import { nextPhase } from "../src/upgrade.ts";

const ALL = ["api", "writer", "projector"];
const old = (roles, withdrawn = false) => ({ format: FORMAT_VERSION - 1, serving: true, roles, withdrawn });
const own = (roles, serving = false) => ({ format: FORMAT_VERSION, serving, roles, withdrawn: false });
const READY = { raised: false, caughtUp: true };

test.each([
  ["the older processes have every role", [old(ALL), own(ALL)], READY, true, "standby"],
  ["they have only withdrawn, as in a pause of Kafka", [old(ALL, true), own(ALL)], READY, true, "standby"],
  ["they have lost their writer", [old(["api", "projector"]), own(["api"])], READY, true, "serving"],
  ["that was only a moment ago", [old(["api", "projector"]), own(["api"])], READY, false, "standby"],
  [
    "they have all gone, and the new views are behind",
    [own(ALL)],
    { raised: false, caughtUp: false },
    true,
    "standby",
  ],
  ["they have all gone, and there is no new API", [own(["writer", "projector"])], READY, true, "standby"],
  [
    "the log has the new format already",
    [old(ALL), own(["writer"])],
    { raised: true, caughtUp: false },
    false,
    "serving",
  ],
  ["a peer serves", [old(ALL), own(ALL), own(ALL, true)], READY, false, "serving"],
  [
    "a later format serves",
    [own(ALL), { ...own(ALL, true), format: FORMAT_VERSION + 1 }],
    READY,
    true,
    "superseded",
  ],
])("on standby, when %s", (_, members, evidence, settled, phase) => {
  expect(nextPhase("standby", members, evidence, settled)).toBe(phase);
});
