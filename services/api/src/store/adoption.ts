import { CHAIN_TABLES, type Command, INHERITED_SALTS, type Outcome } from "@statekeel/machine";
import type { ChainKind } from "@statekeel/schemas";
import type { Caller } from "./caller.ts";
import { NEVER_LOCKED } from "./import-lock.ts";
import { expectOutcome } from "./outcomes.ts";
import type { PartitionClient, Store } from "./store.ts";

/** An import may have brought a wholly purged chain without its name. It is adopted when that name is next used. */

const partitionOfChain = (store: Store, of: ChainKind, name: string): PartitionClient =>
  store.partition(CHAIN_TABLES[of].stream, name);

async function adopt(store: Store, of: ChainKind, name: string, caller: Caller): Promise<void> {
  const command = { type: "chain.adopt", of, id: store.ids.of(name), name } as const;
  expectOutcome(await partitionOfChain(store, of, name).dispatcher.send(command, caller), "stored");
}

/** Before a read that must see such a chain. */
export async function adoptIfInherited(store: Store, of: ChainKind, name: string, caller: Caller): Promise<void> {
  if (await partitionOfChain(store, of, name).reader.row(INHERITED_SALTS, caller, NEVER_LOCKED))
    await adopt(store, of, name, caller);
}

/** Sends a write of a task, an event or a call. */
export async function sendToChain(
  store: Store,
  of: ChainKind,
  name: string,
  command: Command,
  caller: Caller,
): Promise<Outcome> {
  const { dispatcher } = partitionOfChain(store, of, name);
  const outcome = await dispatcher.send(command, caller);
  if (outcome.kind !== "inherited") return outcome;
  await adopt(store, of, name, caller);
  return dispatcher.send(command, caller);
}
