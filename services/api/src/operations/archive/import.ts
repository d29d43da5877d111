import { getOrCreate } from "@statekeel/base";
import {
  type Coverage,
  coverageFault,
  IMPORT,
  type ImportMark,
  namesIn,
  placementsOf,
  type Restored,
  restoredBytes,
} from "@statekeel/machine";
import { type ImportJob, KIB, Problem, parseLine, payloadIn, RawJson, STREAMS } from "@statekeel/schemas";
import type { Caller } from "../../store/caller.ts";
import { NEVER_LOCKED } from "../../store/import-lock.ts";
import { checkPayloadSize, expectOutcome } from "../../store/outcomes.ts";
import type { PartitionClient, Store } from "../../store/store.ts";
import { existingData } from "./emptiness.ts";

/**
 * An import is open in every partition before its first line, and closed only after its last. The first
 * partition opens first and closes last, so it says where an interrupted import stands.
 */

const STEP_BYTES = 512 * KIB;

const everyPartition = (store: Store): PartitionClient[] => STREAMS.flatMap((stream) => store.partitions(stream));

async function jobIn({ reader }: PartitionClient, caller: Caller): Promise<ImportJob | null> {
  return (await reader.row(IMPORT, caller, NEVER_LOCKED))?.job ?? null;
}

const otherImport = (): Problem =>
  new Problem(
    "conflict",
    "The import of another file is under way. Finish it by running it again, or end it with statekeel import --abandon.",
  );

async function mark(
  partitions: PartitionClient[],
  id: string | null,
  to: ImportMark["to"],
  caller: Caller,
): Promise<void> {
  const outcomes = await Promise.all(
    partitions.map(({ dispatcher }) => dispatcher.send({ type: "import.mark", id, to }, caller)),
  );
  if (outcomes.some(({ kind }) => kind === "importing")) throw otherImport();
}

/** With a null id, whichever import is under way. */
export async function closeImport(store: Store, id: string | null, caller: Caller): Promise<void> {
  const [first, ...rest] = everyPartition(store) as [PartitionClient, ...PartitionClient[]];
  if (id !== null) await mark([first], id, "closing", caller);
  await mark(rest, id, null, caller);
  await mark([first], id, null, caller);
}

export interface Beginning extends Coverage {
  id: string;
  /** The size of the file's largest payload. */
  largest: bigint;
  salt: string;
}

/** Begins an import, or takes up an interrupted one. `finished` says that only its closing was left. */
export async function beginImport(
  store: Store,
  { largest, ...given }: Beginning,
  caller: Caller,
): Promise<{ resumed: boolean; finished: boolean }> {
  if (largest > store.policy.envelopeBytesMax) {
    throw new Problem(
      "too_large",
      `The file has a payload of ${largest} bytes. Raise the store's --max-envelope-bytes to that.`,
    );
  }
  const job = {
    ...given,
    owner: namesIn(given.principal).map((principal) => store.ids.of(principal)),
    done: 0,
    closing: false,
  };
  const partitions = everyPartition(store);
  const jobs = await Promise.all(partitions.map((partition) => jobIn(partition, caller)));
  if (jobs.some((found) => found && found.id !== job.id)) throw otherImport();
  if (jobs[0]?.closing) {
    await closeImport(store, job.id, caller);
    return { resumed: true, finished: true };
  }
  if (jobs.some((found) => found?.done)) {
    if (jobs.includes(null))
      throw new Problem("conflict", "This import was partly abandoned. Run statekeel import --abandon again.");
    return { resumed: true, finished: false };
  }

  // Asked before the lock, so that live data is not locked for nothing, and after it, when it can no longer change.
  let found = await existingData(store, job, caller);
  if (!found) {
    for (const some of [partitions.slice(0, 1), partitions.slice(1)]) await mark(some, job.id, job, caller);
    found = await existingData(store, job, caller);
  }
  if (!found) return { resumed: false, finished: false };
  await closeImport(store, job.id, caller);
  throw new Problem(
    "conflict",
    `What the file covers must be empty, and the store has ${found} there. Import into a new store, or purge any keys and tasks first. A chain of calls cannot be replaced.`,
  );
}

async function sendInSteps(
  { dispatcher }: PartitionClient,
  id: string,
  items: Restored[],
  caller: Caller,
): Promise<void> {
  for (let start = 0, end = 0; start < items.length; start = end) {
    for (let bytes = 0; end < items.length; end++) {
      bytes += restoredBytes(items[end] as Restored);
      if (bytes > STEP_BYTES && end > start) break;
    }
    const outcome = await dispatcher.send({ type: "import.step", id, items: items.slice(start, end) }, caller);
    if (outcome.kind === "importing") throw notOpen();
    if (outcome.kind === "clash") {
      throw new Problem(
        "conflict",
        `Record ${outcome.line} clashes with a task or a call that the store has. End the import with statekeel import --abandon.`,
      );
    }
    expectOutcome(outcome, "stored");
  }
}

const notOpen = (): Problem =>
  new Problem("conflict", "This import is not under way: it has ended, or was abandoned.");

/** Stores consecutive lines, numbered from `first`. All earlier ones must have been stored. */
export async function importLines(
  store: Store,
  id: string,
  first: number,
  body: Buffer,
  caller: Caller,
): Promise<void> {
  const job = await jobIn(everyPartition(store)[0] as PartitionClient, caller);
  if (job?.id !== id) throw notOpen();
  const items = new Map<PartitionClient, Restored[]>();
  for (let at = 0, number = first; at < body.length; number++) {
    const end = body.indexOf(0x0a, at) + 1 || body.length;
    const line = parseLine(body.subarray(at, end));
    at = end;
    const fault = coverageFault(line, job);
    if (fault) throw new Problem("bad_request", `Record ${number}: ${fault}`);
    // The writer dates a line that has no time.
    const { time, token } =
      "token" in line
        ? { time: Date.parse(line.time), token: line.token }
        : { time: Number.MAX_SAFE_INTEGER, token: caller.token.name };
    const payload = payloadIn(line);
    if (payload) checkPayloadSize(store, new RawJson(payload), "payload");
    const context = { job, ids: store.ids, payload, latestOnlyKinds: store.policy.latestOnlyKinds };
    for (const { stream, to, write } of placementsOf(line, context)) {
      const targets =
        typeof to === "object"
          ? [store.partition(stream, to.partitionKey)]
          : store.partitions(stream).slice(0, to === "first" ? 1 : undefined);
      for (const target of targets) getOrCreate(items, target, () => []).push({ line: number, time, token, write });
    }
  }
  await Promise.all(Array.from(items, ([partition, some]) => sendInSteps(partition, id, some, caller)));
}
