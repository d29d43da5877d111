import { expect } from "vitest";
import { replay } from "../../../apps/cli/src/archive/replay.ts";
import { scratch } from "../deployment.ts";
import type { Http } from "../http.ts";
import { openInProcess } from "../in-process.ts";
import type { Model } from "./model.ts";
import { KEYS, TASKS } from "./names.ts";

/**
 * Replays the store up to the time of one of its keys' versions, `part` of the way through them. Each version
 * from until then must read whole, whatever was purged beneath it since. Call it after `checkReads`, which learns the times.
 */
export async function checkReplay({ journal, keys, tasks }: Model, { url }: Http, part: number): Promise<void> {
  const times = journal.live.flatMap(({ time }) => (time ? Date.parse(time) : []));
  if (times.length === 0) return;
  const [until, into] = [times[Math.floor(part * (times.length - 1))], scratch("replay")];
  await replay({ url, until, into });
  const { http, close } = await openInProcess(into);
  try {
    for (const key of KEYS) {
      const { versions } = await http.ok("state.history", { key });
      const texts = versions.toReversed().map(async ({ revision }) => {
        const { status, text } = await http.call("state.get", { key, revision });
        return status === 404 ? undefined : text;
      });
      const expected = keys.versions(key).filter(({ time }) => Date.parse(time) <= until);
      expect(await Promise.all(texts), `the replay of ${key}`).toEqual(
        expected.map(({ change }) => (change.type === "put" ? change.state : undefined)),
      );
    }
    for (const task_id of TASKS) {
      for (const [at, { change, answeredAt }] of tasks.versions(task_id).entries()) {
        const { status, text } = await http.call("tasks.get", { task_id, seq: at + 1 });
        // The model has no task's time, so only one from well before the moment has to be there.
        if (status === 404 && answeredAt > until - 1000) break;
        expect(text, `the replay of ${task_id}`).toContain(`"document":${change.task.document}`);
      }
    }
  } finally {
    await close();
  }
}
