import {
  CHUNK_SLOTS,
  type ChainVictim,
  folderHashes,
  idOf,
  type KeyVictim,
  type Purged,
  publicSalt,
  seqAt,
  type TaskVictim,
} from "@statekeel/schemas";
import { ownersFor } from "../access/owners.ts";
import { seesPurge, spansReached, type Token } from "../access/token.ts";
import type { Store } from "../store/store.ts";

/** What one step of a purge took of the records that a watcher follows. Names are known only by their digests. */
export interface Notice {
  count: number;
  orphans: number;
  /** Absent for a purge that 0.2.0 made, which recorded none. */
  victims?: Victim[];
}

type Victim =
  | { type: "key"; digest: string; all: boolean }
  | { type: "task"; digest: string }
  | { type: "events" | "calls"; digest: string; seqs: bigint[] };

export interface Watched {
  prefix: string;
  task_id: string | undefined;
  /** Of calls. A task's records may each name another principal, so that filter narrows no notice. */
  principal: string | undefined;
}

const seqsOf = ({ chunk, slots }: ChainVictim): bigint[] =>
  Array.from({ length: CHUNK_SLOTS }, (_, slot) => slot)
    .filter((slot) => slots & (1 << slot))
    .map((slot) => seqAt(chunk, slot));

/** Only whole folders can be told from a hash, so a prefix that ends inside a name hears of that name's neighbours too. */
function keyTest(store: Store, token: Token, prefix: string): (victim: KeyVictim) => boolean {
  const tests = spansReached(token, prefix).map(({ start, alone }): ((victim: KeyVictim) => boolean) => {
    const [own, hashes] = [store.idOf(start), folderHashes(store.identity, start)];
    return alone ? ({ id }) => id === own : ({ folders }) => folders.subarray(0, hashes.length).equals(hashes);
  });
  return (victim) => tests.some((test) => test(victim));
}

/** Gives the function that says what a watcher is told of a purge's step, if anything. */
export function noticesFor(
  store: Store,
  token: Token,
  { prefix, task_id, principal }: Watched,
): (step: Purged) => Notice | undefined {
  const wantsKey = keyTest(store, token, prefix);
  const owners = ownersFor(store, token);
  const name = task_id ?? principal;
  const digest = name === undefined ? undefined : idOf(publicSalt(store.identity), name);
  const wants = (victim: TaskVictim | ChainVictim): boolean =>
    victim.digest === (digest ?? victim.digest) && (owners?.includes(victim.owner) ?? true);

  return (step) => {
    // The gaps that an import restores took nothing.
    const taken = step.chains.filter(({ slots }) => slots !== 0);
    const first = step.keys[0] ?? step.tasks[0] ?? taken[0];
    if (!first) return undefined;
    if (!first.digest)
      return seesPurge(token, step.head.token, step.head.time)
        ? { count: step.purge ? step.count : step.keys.length, orphans: step.orphans }
        : undefined;

    const [keys, tasks] = [step.keys.filter(wantsKey), step.tasks.filter(wants)];
    const chains = taken
      .filter(wants)
      .map((victim) => ({ type: victim.of, digest: victim.digest, seqs: seqsOf(victim) }));
    const countOf = (of: string): number =>
      chains.reduce((sum, { type, seqs }) => sum + (type === of ? seqs.length : 0), 0);
    const victims: Victim[] = [
      ...keys.map(({ digest, whole }) => ({ type: "key" as const, digest, all: whole })),
      ...tasks.map(({ digest }) => ({ type: "task" as const, digest })),
      ...chains,
    ];
    const count = keys.filter(({ counted }) => counted).length + tasks.length + countOf("calls");
    return victims.length > 0 ? { count, orphans: countOf("events"), victims } : undefined;
  };
}
