import { eventChains, type Input, type Output, type TaskEvent, taskRows } from "@statekeel/schemas";
import type { Caller } from "../store/caller.ts";
import type { Store } from "../store/store.ts";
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
    event,
  } as const;
  expectOutcome(await store.partition("tasks", event.task_id).dispatcher.send(command, caller), "stored");
  return { ok: true };
}

export async function listEvents(
  store: Store,
  input: Input<"events.list">,
  caller: Caller,
): Promise<Output<"events.list">> {
  const { items, cursor } = await listChain(chainOf(store, input.task_id), input, caller);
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
  const key = taskRows.key(chain.id);
  for (;;) {
    const row = await chain.reader.row(key, caller);
    const verdict = await verifyChain(
      chain,
      row?.chain.head ?? null,
      undefined,
      await chain.reader.end(caller),
      caller,
    );
    // A purge of the task during the walk takes the whole chain, and leaves no hole to say so.
    if (verdict.ok || (await chain.reader.row(key, caller))?.floor === row?.floor) return verdict;
  }
}
