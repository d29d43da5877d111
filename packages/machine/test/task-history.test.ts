import { expect, test } from "vitest";
import { stepBack } from "../src/tasks/history.ts";
import { memoryPartition } from "./partition.ts";

test("any version of a task is a few records from the latest", () => {
  const { submit, log } = memoryPartition();
  const fields = { context_id: "", principal: "", direction: "", state: "", agent_id: "", push_callback: "" };
  for (let n = 1; n <= 1500; n++) {
    const task = { ...fields, task_id: "t", artifact_cursor: BigInt(n), created_at: 0n, updated_at: 0n };
    for (const id of n % 3 ? ["t"] : ["other", "t"])
      submit({
        type: "task.put",
        id,
        owner: "o",
        owners: null,
        task,
        document: null,
        ifRevision: null,
        request: "",
      });
  }
  for (let wanted = 1; wanted <= 1500; wanted++) {
    let [at, steps] = [{ offset: log.length - 1, ordinal: 1500 }, 0];
    for (; at.ordinal > wanted; steps++) at = stepBack(log[at.offset], at.ordinal, wanted);
    expect([log[at.offset].id, log[at.offset].task.artifact_cursor, steps <= 66]).toEqual([
      "t",
      BigInt(wanted),
      true,
    ]);
  }
});
