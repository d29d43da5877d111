import { INHERITED_SALTS, type InheritedRow, inheritedIds, inheritedKey } from "../chains/inherited.ts";
import { type Decision, type LoadedRows, NOTHING_STORED } from "../core/decision.ts";
import type { NamedChain } from "../core/kind.ts";
import type { RowKey, Rows } from "../core/table.ts";
import { CHAIN_TABLES } from "./chain-tables.ts";

/** Makes a chain that was inherited without its name the store's own, if there is one for this name. */
export interface ChainAdopt extends NamedChain {
  type: "chain.adopt";
}

export const ownRowOf = ({ of, id }: NamedChain): RowKey => CHAIN_TABLES[of].summaries.key(id);

export function rowsToAdopt({ of, name }: NamedChain, rows: LoadedRows): RowKey[] {
  return inheritedIds(rows.peek(INHERITED_SALTS), name).map((id) => inheritedKey(of, id));
}

/** A chain that has been through several stores has left a trace in each. The furthest holds the others. */
function isFurther(a: InheritedRow, b: InheritedRow): boolean {
  if (a.ended.length !== b.ended.length) return a.ended.length > b.ended.length;
  return (a.holes.at(-1)?.to ?? 0n) > (b.holes.at(-1)?.to ?? 0n);
}

export function decideAdoption(chain: NamedChain, rows: Rows & LoadedRows): Decision {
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
