import {
  CHAIN_TABLES,
  INHERITED_SALTS,
  type InheritedRow,
  inheritedIds,
  inheritedKey,
  type RowKey,
  type Rows,
} from "@statekeel/schemas";
import type { ChainAdopt, Command } from "../commands.ts";
import { type Decision, NOTHING_STORED, type Peek } from "./decision.ts";

type Chain = Omit<ChainAdopt, "type">;

/** The chain that a command names, if the partition has inherited any. */
export function heirIn(command: Command, rows: Peek): Chain | undefined {
  if (!rows.peek(INHERITED_SALTS)) return undefined;
  if (command.type === "chain.adopt") return command;
  if ("call" in command) return { of: "calls", id: command.id, name: command.call.principal };
  if ("task" in command) return { of: "events", id: command.id, name: command.task.task_id };
  return "event" in command ? { of: "events", id: command.id, name: command.event.task_id } : undefined;
}

export const ownRowOf = ({ of, id }: Chain): RowKey => CHAIN_TABLES[of].summaries.key(id);

export function rowsToAdopt({ of, name }: Chain, rows: Peek): RowKey[] {
  return inheritedIds(rows.peek(INHERITED_SALTS), name).map((id) => inheritedKey(of, id));
}

/** A chain that has been through several stores has left a trace in each. The furthest holds the others. */
function isFurther(a: InheritedRow, b: InheritedRow): boolean {
  if (a.ended.length !== b.ended.length) return a.ended.length > b.ended.length;
  return (a.holes.at(-1)?.to ?? 0n) > (b.holes.at(-1)?.to ?? 0n);
}

export function decideAdoption(chain: Chain, rows: Rows & Peek): Decision {
  if (rows.get(ownRowOf(chain))) return NOTHING_STORED;
  const { of, id, name } = chain;
  // A row that is not loaded came with an import in this very batch, which does not cover this name.
  const adopts = inheritedIds(rows.get(INHERITED_SALTS), name).filter((old) => rows.peek(inheritedKey(of, old)));
  if (adopts.length === 0) return NOTHING_STORED;
  const { holes, ended } = adopts
    .map((old) => rows.get(inheritedKey(of, old)) as InheritedRow)
    .reduce((furthest, trace) => (isFurther(trace, furthest) ? trace : furthest));
  return [{ type: "ChainTrace", of, id, salt: "", holes, ended, taskPurged: false, adopts }];
}
