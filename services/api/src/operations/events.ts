import { eventChains, type Input, type Output, Problem, requestDigest, type TaskEvent } from "@statekeel/schemas";
import { othersTask, ownersFor, ownTaskRow, readOwnTask } from "../access/owners.ts";
import { findEvent } from "../repeats/chains.ts";
import { sendOnce } from "../repeats/late.ts";
import type { Caller } from "../store/caller.ts";
import type { Store } from "../store/store.ts";
import { adoptIfInherited, sendToChain } from "./adoption.ts";
import { type Chain, listChain, verifyChain } from "./chains.ts";
import { expectOutcome } from "./outcomes.ts";

function chainOf(store: Store, taskId: string): Chain<TaskEvent> {
  return {
    table: eventChains,
    reader: store.partition("tasks", taskId).reader,
    id: store.idOf(taskId),
    subject: taskId,
  };
}

export async function appendEvent(
  store: Store,
  input: Input<"events.append">,
  caller: Caller,
): Promise<Output<"events.append">> {
  const event = { ...input.event, digest_version: input.event.digest_version ?? null };
  const command = {
    type: "event.append",
    id: store.idOf(event.task_id),
    owner: store.principalId(event.principal),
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
}

export async function listEvents(
  store: Store,
  input: Input<"events.list">,
  caller: Caller,
): Promise<Output<"events.list">> {
  const list = (): ReturnType<typeof listChain<TaskEvent>> =>
    listChain(chainOf(store, input.task_id), input, caller);
  const { items, cursor } = await (caller.token.scope ? readOwnTask(store, input.task_id, caller, list) : list());
  if (caller.importing) await ownTaskRow(store, input.task_id, caller);
  return {
    events: items.map((event) => ({ ...event, digest_version: event.digest_version ?? undefined })),
    cursor,
  };
}

export async function verifyEvents(
  store: Store,
  input: Input<"events.verify">,
  caller: Caller,
): Promise<Output<"events.verify">> {
  const chain = chainOf(store, input.task_id);
  await adoptIfInherited(store, "events", input.task_id, caller);
  // A purge of the task during the walk would take the whole chain, and leave no hole to say so.
  return readOwnTask(store, input.task_id, caller, async (row) =>
    verifyChain(chain, row?.chain.head ?? null, undefined, await chain.reader.end(caller), caller),
  );
}
