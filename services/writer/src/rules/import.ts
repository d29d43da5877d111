import { concatMap } from "@statekeel/base";
import { fold, rowsOfTrace, rowsToFold } from "@statekeel/projector";
import type { ImportJob, LogRecord, MutableRows, Purged, RowKey, Rows } from "@statekeel/schemas";
import {
  callChains,
  claimRows,
  coversKey,
  coversOwner,
  coversPrincipal,
  eventChains,
  holeRows,
  IMPORT,
  principalRows,
  stateRows,
  taskRows,
} from "@statekeel/schemas";
import type { Command, ImportMark, ImportStep, Restored } from "../commands.ts";
import { decideCallAppend } from "./calls.ts";
import { type Decision, type Fact, type Next, NOTHING_STORED } from "./decision.ts";
import { nextVersion, purgesHistory } from "./state.ts";
import { decideEventAppend, decideTaskPut } from "./tasks.ts";

const isOpenFor = (job: ImportJob | null | undefined, id: string): job is ImportJob =>
  job?.id === id && !job.closing;

/** Whether an import under way covers what an ordinary command would change. */
export function isFenced(job: ImportJob, command: Command, rows: Rows): boolean {
  switch (command.type) {
    case "state.write":
      return command.writes.some(({ key }) => coversKey(job, key));
    case "task.put":
    case "event.append":
      return coversOwner(job, rows.get(taskRows.key(command.id))?.owner || command.owner);
    case "call.append":
    case "call.record":
      return coversPrincipal(job, command.call.principal);
    case "chain.adopt":
      // The import may have brought only a part of the chain yet.
      return coversPrincipal(job, command.of === "calls" ? command.name : null);
    default:
      // A purge could take half of what the import then builds on.
      return command.type === "purge.step";
  }
}

export function decideImportMark({ id, to }: ImportMark, rows: Rows): Decision {
  const job = rows.get(IMPORT)?.job ?? null;
  if (job && id !== null && job.id !== id) return { kind: "importing" };
  const next = to === "closing" ? job && { ...job, closing: true } : to && (job ?? to);
  return next === job ? NOTHING_STORED : [{ type: "Importing", job: next }];
}

function rowsToRestore(write: Restored["write"]): RowKey[] {
  switch (write.type) {
    case "state.restore":
      return [stateRows.key(write.id)];
    case "task.put":
      return [taskRows.key(write.id)];
    case "event.append":
      return [taskRows.key(write.id), eventChains.keyOf(write.id, write.event.seq)];
    case "call.append": {
      const { id, claim, call } = write;
      return [principalRows.key(id), callChains.keyOf(id, call.seq), holeRows.key(id), claimRows.key(claim)];
    }
    case "Purged":
      return rowsToFold(write as Purged);
    case "ChainTrace":
      return rowsOfTrace(write);
  }
}

export function rowsForImport({ items }: ImportStep): RowKey[] {
  return concatMap(items, ({ write }) => rowsToRestore(write));
}

/** A version is restored as it was. It won its compare-and-set once, against versions that may since have been purged. */
function restore(write: Restored["write"], rows: Rows, offset: number, now: number): Decision {
  switch (write.type) {
    case "state.restore": {
      const row = rows.get(stateRows.key(write.id));
      return [
        { ...nextVersion(write, row, offset, purgesHistory(write, row, write.latestOnlyKinds)), seq: write.seq },
      ];
    }
    case "task.put":
      return decideTaskPut(write, rows, offset);
    case "event.append":
      return decideEventAppend(write, rows, offset);
    case "call.append":
      return decideCallAppend(write, rows);
    case "Purged":
      return [{ ...write, purge: write.purge && { ...write.purge, time: Math.min(write.purge.time, now) } }];
    case "ChainTrace":
      return [{ ...write }];
  }
}

/** The lines and the note of how far they go are one append, so a step may be sent any number of times. */
export function decideImportStep({ id, items }: ImportStep, loaded: Rows, next: Next): Decision {
  const { offset, epoch } = next;
  const job = loaded.get(IMPORT)?.job;
  if (!isOpenFor(job, id)) return { kind: "importing" };
  const changed = new Map<RowKey, unknown>();
  const rows: MutableRows = {
    get: <Row>(key: RowKey<Row>) => (changed.has(key) ? (changed.get(key) as Row | null) : loaded.get(key)),
    set: (key, row) => void changed.set(key, row),
  };

  const facts: Fact[] = [];
  let { done } = job;
  for (const { line, time, token, write } of items) {
    if (line <= done) continue;
    done = line;
    const decision = restore(write, rows, offset + facts.length, next.time);
    if (!Array.isArray(decision)) {
      if (decision.kind === "stored" || decision.kind === "recorded") continue;
      return { kind: "clash", line };
    }
    for (const fact of decision) {
      // A time that is still to come was given by a fast clock, and would drag this store's along.
      fact.head = {
        offset: offset + facts.length,
        time: Math.min(time, next.time),
        token,
        command: "",
        last: false,
        epoch,
      };
      fold(fact as LogRecord, rows);
      facts.push(fact);
    }
  }
  return done === job.done ? NOTHING_STORED : [...facts, { type: "Importing", job: { ...job, done } }];
}
