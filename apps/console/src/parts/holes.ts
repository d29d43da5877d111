import type { Integer } from "@statekeel/client/json";
import type { Outputs } from "@statekeel/client/operations";
import type { Annotation, Tone } from "./layout.tsx";

export type Verdict = Outputs["calls.verify"];
export type Entry<Item> = Item | Annotation;

export const BREAKS = {
  sequence_break: "records before it are missing, and no purge accounts for them",
  link_mismatch: "its prev_hash is not the hash of the record before",
  digest_mismatch: "its hash does not fit its fields, so it was changed or wrongly hashed",
};

/** The last seq that a check passed. */
export const verifiedUpTo = (verdict: Verdict | undefined): bigint =>
  BigInt(verdict?.count ?? 0) + BigInt(verdict?.purged ?? 0);

/**
 * A page of a chain, newest first, with its holes and its break in their places. The verdict must not be
 * newer than the page. `top` is the highest seq that was asked for, and `isLast` says that no page follows.
 */
export function withHoles<Item extends { seq: Integer }>(
  items: Item[],
  verdict: Verdict | undefined,
  top: bigint | undefined,
  isLast: boolean,
): Entry<Item>[] {
  const broken = verdict?.seq === undefined ? undefined : BigInt(verdict.seq);
  const sound = verifiedUpTo(verdict);
  const entries: Entry<Item>[] = [];
  const note = (from: bigint, to: bigint, tone: Tone, text: string): void => {
    if (from <= to)
      entries.push({ tone, text: `${from === to ? `Seq ${from}` : `Seqs ${from} to ${to}`}: ${text}` });
  };
  const missing = (from: bigint, to: bigint): void => {
    const unchecked = from > sound ? from : sound + 1n;
    if (broken !== undefined && unchecked <= broken)
      note(unchecked, to, "bad", "not stored, and the chain breaks here.");
    else note(unchecked, to, "neutral", "not stored, and not checked.");
    note(from, to < sound ? to : sound, "warn", "purged. This is a lawful hole, and the chain links across it.");
  };

  const known = broken ?? sound;
  let above = top !== undefined && top < known ? top : known;
  for (const item of items) {
    const seq = BigInt(item.seq);
    missing(seq + 1n, above);
    entries.push(item);
    if (seq === broken && verdict?.kind)
      entries.push({ tone: "bad", text: `The chain breaks at seq ${seq}: ${BREAKS[verdict.kind]}.` });
    above = seq - 1n;
  }
  if (isLast) missing(1n, above);
  return entries;
}
