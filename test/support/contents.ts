import { chainOf } from "./chains.ts";
import { type Http, range } from "./http.ts";

/** Everything that a store answers, but for its revisions. `names` are the keys and task ids to ask about besides those listed. */
export async function contentsOf(http: Http, names: string[] = []) {
  const listed = (await http.ok("state.list", {})).keys;
  const { tasks } = await http.ok("tasks.list", {});
  const contents = { listed, tasks, ...(await http.ok("purges.list", {})) };
  for (const key of new Set([...listed.map(({ key }) => key), ...names])) {
    const { versions } = await http.ok("state.history", { key });
    const withText = async ({ revision, ...version }) => ({
      ...version,
      text: (await http.call("state.get", { key, revision })).text,
    });
    contents[`key ${key}`] = await Promise.all(versions.map(withText));
  }
  for (const task_id of new Set([...tasks.map(({ task_id }) => task_id), ...names])) {
    const { events } = await http.ok("events.list", { task_id });
    const { text } = await http.call("tasks.get", { task_id });
    const named = events.length > 0 || tasks.some((task) => task.task_id === task_id);
    contents[`task ${task_id}`] = [text, events, named && (await http.ok("events.verify", { task_id }))];
  }
  for (const principal of (await http.ok("calls.principals", {})).principals) {
    contents[`calls ${principal}`] = [
      await http.ok("calls.list", { principal }),
      await http.ok("calls.verify", { principal }),
    ];
  }
  return contents;
}

/** The names in what `fillWithEverything` stores which no list shows. */
export const UNLISTED = ["p/a1/inbox/1", "p/a1/run/tombstone", "p/PURGED/run/1", "PURGED"];

/** A little of everything, with history, purges and gaps. */
export async function fillWithEverything(http: Http): Promise<void> {
  for (const seq of range(20, 1)) await http.put("p/a1/run/1", seq);
  await http.send(
    "PUT",
    "/v1/kv/p/a1/run/exact?seq=9223372036854775807",
    '{ "state":\r\n[9007199254740993,1.0,"\\ud83d é\u2028"]}',
  );
  await http.put("p/a1/run/large", 1, "x".repeat(40_000));
  await http.put("p/a1/run/tombstone", 3, null);
  for (const key of ["p/a1/inbox/1", "p/a10/run/1", "p/PURGED/run/1"]) await http.put(key, 1);
  await http.ok("state.delete", { key: "p/a1/inbox/1" });
  await http.put("p/a1/cred/1", 1, "PURGED");
  await http.put("p/a1/cred/1", 2);
  for (const [task_id, principal, updated_at] of [
    ["t1", "alice", 500],
    ["t2", "bob", 500],
    ["PURGED", "bob", 5],
  ]) {
    for (const event of chainOf({ task_id, principal }, [500, 501])) await http.ok("events.append", { event });
    await http.call(
      "tasks.put",
      `{"task":{"task_id":"${task_id}","principal":"${principal}","state":"completed","updated_at":${updated_at},"document":[1.0]}}`,
    );
  }
  for (const principal of ["alice", "bob"]) {
    for (const ts of range(25, 80))
      await http.ok("calls.record", {
        call: { principal, ts, tool: ts < 100 ? "PURGED" : "kept", request_id: `r${ts}` },
      });
  }
  await http.ok("state.purge", { prefix: "p/PURGED" });
  for (const kind of ["tasks", "calls"]) await http.ok(`${kind}.purge`, { before: 100 });
}
