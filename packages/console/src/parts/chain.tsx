import type { Integer } from "@statekeel/client/json";
import type { Outputs } from "@statekeel/client/operations";
import type { JSX } from "preact";
import { Note, type Tone } from "./layout.tsx";
import { count, counted } from "./text.tsx";

export type Verdict = Outputs["calls.verify"];

const BREAKS = {
  sequence_break: "records before it are missing, and no purge accounts for them",
  link_mismatch: "its prev_hash is not the hash of the record before",
  digest_mismatch: "its hash does not fit its fields, so it was changed or wrongly hashed",
};

export function VerdictNote({ verdict, link }: { verdict: Verdict; link: string }): JSX.Element {
  const { ok, purged, seq, kind } = verdict;
  if (ok)
    return (
      <Note tone="good">
        The chain is sound: {counted(verdict.count, "record")} checked
        {purged ? `, and ${count(purged)} lawfully purged` : ""}.
      </Note>
    );
  return (
    <Note tone="bad">
      The chain breaks at <a href={link}>seq {String(seq)}</a>: {kind && BREAKS[kind]}. Later records are not
      checked.
    </Note>
  );
}

export type Entry<Item> = { item: Item } | { tone: Tone; text: string };

/**
 * A page of a chain, newest first, with its gaps and its break in their places. `top` is the highest seq that
 * the page stands for, and `isLast` says that it reaches back to the start.
 */
export function withGaps<Item extends { seq: Integer }>(
  items: Item[],
  verdict: Verdict | undefined,
  top: bigint | undefined,
  isLast: boolean,
): Entry<Item>[] {
  const broken = verdict?.seq === undefined ? undefined : BigInt(verdict.seq);
  const head = verdict?.ok ? BigInt(verdict.count) + BigInt(verdict.purged ?? 0) : undefined;
  // The page may be newer than the verdict, which says nothing of what came since.
  const soundUpTo = head ?? (broken ?? 0n) - (verdict?.kind === "sequence_break" ? 2n : 1n);
  const entries: Entry<Item>[] = [];
  const gap = (from: bigint, to: bigint): void => {
    if (from > to) return;
    const seqs = from === to ? `Seq ${from}` : `Seqs ${from} to ${to}`;
    const isLawful = to <= soundUpTo;
    const isAtFault = broken !== undefined && from <= broken;
    if (isLawful)
      entries.push({ tone: "warn", text: `${seqs}: purged. This is a lawful gap, and the chain links across it.` });
    else
      entries.push(
        isAtFault
          ? { tone: "bad", text: `${seqs}: not stored, and the chain breaks here.` }
          : { tone: "neutral", text: `${seqs}: not stored, and not checked.` },
      );
  };

  let above = head === undefined || top === undefined || head < top ? head : top;
  for (const item of items) {
    const seq = BigInt(item.seq);
    if (above !== undefined) gap(seq + 1n, above);
    entries.push({ item });
    if (seq === broken && verdict?.kind)
      entries.push({ tone: "bad", text: `The chain breaks at seq ${seq}: ${BREAKS[verdict.kind]}.` });
    above = seq - 1n;
  }
  if (isLast && above !== undefined) gap(1n, above);
  return entries;
}

/** The seq in a link, if it is one. */
export function seqIn(text: string | undefined): bigint | undefined {
  return /^\d{1,19}$/.test(text ?? "") ? BigInt(text as string) : undefined;
}

/** Where a page begins that shows a seq with some of what follows it. */
export const around = (seq: Integer = 0): string => String(BigInt(seq) + 5n);
export const below = (items: { seq: Integer }[]): string => String(BigInt(items.at(-1)?.seq ?? 1) - 1n);
