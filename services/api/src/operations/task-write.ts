import { type LocalRevision, requestDigest, type TaskPatch, type TaskPut } from "@statekeel/machine";
import { type Input, type Output, Problem } from "@statekeel/schemas";
import { sendToChain } from "../store/adoption.ts";
import type { Caller } from "../store/caller.ts";
import type { Handler } from "../store/handler.ts";
import { checkPayloadSize, expectOutcome } from "../store/outcomes.ts";
import { findTaskWrite } from "../store/retried-chains.ts";
import { type Retry, sendOnce } from "../store/retry-search.ts";
import type { Store } from "../store/store.ts";
import { othersTask, ownersFor } from "../store/task-owners.ts";

type WriteInput = Input<"tasks.put"> | Input<"tasks.patch">;

/** What a put and a patch of a task have in common. */
function commandFor(store: Store, taskId: string, shape: string, input: WriteInput, caller: Caller) {
  const document = input.task?.document;
  if (document) checkPayloadSize(store, document, "task.document");
  return {
    id: store.ids.of(taskId),
    owners: ownersFor(store, caller.token),
    document: document?.bytes ?? null,
    ifRevision: input.if_revision === undefined ? null : store.revisions.parse(input.if_revision),
    request: input.request_id ? requestDigest(shape, input.request_id) : "",
  };
}

async function writeTask(
  store: Store,
  command: TaskPut | TaskPatch,
  retry: Retry,
  caller: Caller,
): Promise<Output<"tasks.put">> {
  const { task_id } = command.task;
  const outcome = await sendOnce(
    store.partition("tasks", task_id),
    command,
    retry,
    caller,
    findTaskWrite,
    (write) => sendToChain(store, "events", task_id, write, caller),
  );
  if (outcome.kind === "forbidden") throw othersTask(caller.token);
  if (outcome.kind === "conflict") {
    store.metrics.conflicts.of("tasks").add();
    const detail = outcome.detail ?? '"if_revision" is not the stored revision.';
    const extra = { ok: false, revision: store.revisions.format(outcome.revision) };
    throw new Problem("conflict", `${detail} Get the task, and write again.`, extra);
  }
  const { revisions, seqs } = expectOutcome(outcome, "stored");
  return { ok: true, seq: seqs?.[0] as bigint, revision: store.revisions.format(revisions[0] as LocalRevision) };
}

export const putTask: Handler<"tasks.put"> = async (store, input, caller) => {
  const { document: _, ...task } = input.task;
  const common = commandFor(store, task.task_id, "task", input, caller);
  return writeTask(
    store,
    { type: "task.put", ...common, owner: store.ids.ofPrincipal(task.principal), task },
    input,
    caller,
  );
};

export const patchTask: Handler<"tasks.patch"> = async (store, input, caller) => {
  const { task_id, patch = null } = input;
  const changed = Object.entries(input.task ?? {}).filter(
    ([name, value]) => name !== "document" && value !== undefined,
  );
  const command: TaskPatch = {
    type: "task.patch",
    ...commandFor(store, task_id, "task patch", input, caller),
    task: { ...Object.fromEntries(changed), task_id },
    patch,
    bytesMax: store.policy.envelopeBytesMax,
  };
  return writeTask(store, command, input, caller);
};
