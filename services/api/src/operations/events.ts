import { eventChains, requestDigest } from "@statekeel/machine";
import { Problem, type TaskEvent } from "@statekeel/schemas";
import { adoptIfInherited, sendToChain } from "../store/adoption.ts";
import type { Caller } from "../store/caller.ts";
import type { Handler } from "../store/handler.ts";
import { expectOutcome } from "../store/outcomes.ts";
import { findEvent } from "../store/retried-chains.ts";
import { sendOnce } from "../store/retry-search.ts";
import { Scan } from "../store/scan.ts";
import type { Store } from "../store/store.ts";
import { othersTask, ownersFor, ownTask, readOwnTask } from "../store/task-owners.ts";
import { type Chain, listChain, verifyChain } from "./chains.ts";

function chainOf(store: Store, taskId: string, end: number, caller: Caller): Chain<TaskEvent> {
  const scan = new Scan(store.partition("tasks", taskId).reader, end, caller);
  return { table: eventChains, id: store.ids.of(taskId), subject: taskId, scan };
}

export const appendEvent: Handler<"events.append"> = async (store, input, caller) => {
  const event = { ...input.event, digest_version: input.event.digest_version ?? null };
  const command = {
    type: "event.append",
    id: store.ids.of(event.task_id),
    owner: store.ids.ofPrincipal(event.principal),
    owners: ownersFor(store, caller.token),
    event,
    request: input.request_id ? requestDigest("event", input.request_id) : "",
  } as const;
  const outcome = await sendOnce(
    store.partition("tasks", event.task_id),
    command,
    input,
    caller,
    findEvent,
    (append) => sendToChain(store, "events", event.task_id, append, caller),
  );
  if (outcome.kind === "forbidden") {
    throw event.principal
      ? othersTask(caller.token)
      : new Problem("forbidden", 'This task id is not the token\'s own. To begin one, set "event.principal".');
  }
  expectOutcome(outcome, "stored");
  return { ok: true };
};

export const listEvents: Handler<"events.list"> = async (store, input, caller) => {
  const list = (end: number): ReturnType<typeof listChain<TaskEvent>> =>
    listChain(chainOf(store, input.task_id, end, caller), input);
  const { items, cursor } = await (caller.token.grants
    ? readOwnTask(store, input.task_id, caller, list)
    : list((await ownTask(store, input.task_id, caller)).end));
  return {
    events: items.map((event) => ({ ...event, digest_version: event.digest_version ?? undefined })),
    cursor,
  };
};

export const verifyEvents: Handler<"events.verify"> = async (store, input, caller) => {
  await adoptIfInherited(store, "events", input.task_id, caller);
  // A purge of the task during the walk would take the whole chain, and leave no hole to say so.
  return readOwnTask(store, input.task_id, caller, (end, row) =>
    verifyChain(chainOf(store, input.task_id, end, caller), row?.chain.head ?? null, undefined),
  );
};
