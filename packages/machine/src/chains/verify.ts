import type { Call, Flaw, Hole, Link, TaskEvent } from "@statekeel/schemas";
import { callDigest, eventDigest } from "./digest.ts";

/** A record and a hole are both runs of a chain: they have two edges, and perhaps a break inside. */
export type Segment = Hole;

export function segmentOf(record: Call | TaskEvent): Segment {
  const { seq, prev_hash, hash } = record;
  const digest = "task_id" in record ? eventDigest(record) : callDigest(record);
  return { from: seq, to: seq, prev_hash, hash, flaw: hash === digest ? null : { seq, kind: "digest_mismatch" } };
}

export function byStart(a: Segment, b: Segment): number {
  return Number(a.from - b.from);
}

/** Joins runs that touch. The first break among them stays on record. */
export function joinSegments(runs: readonly Segment[]): Segment[] {
  const joined: Segment[] = [];
  for (const run of runs.toSorted(byStart)) {
    const last = joined.at(-1);
    if (!last || last.to + 1n < run.from) {
      joined.push(run);
    } else if (run.to > last.to) {
      const link: Flaw | null = last.hash === run.prev_hash ? null : { seq: run.from, kind: "link_mismatch" };
      joined[joined.length - 1] = { ...last, to: run.to, hash: run.hash, flaw: last.flaw ?? link ?? run.flaw };
    }
  }
  return joined;
}

/** Takes a chain's runs in order of their start, and stops at the first break. */
export class ChainWalk {
  flaw: Flaw | null = null;
  /** Stored records found sound. */
  count = 0n;
  purged = 0n;
  #last: Link = { seq: 0n, hash: "" };

  /** In a live store, a run may begin among seqs already walked, if they were purged meanwhile. In a file it may not. */
  constructor(private readonly overlap: "allowed" | "break" = "allowed") {}

  /** The seq that has to come next. */
  get expected(): bigint {
    return this.#last.seq + 1n;
  }

  take(run: Segment, stored: boolean): void {
    if (this.flaw) return;
    const { expected } = this;
    if (run.from > expected || (run.from < expected && this.overlap === "break"))
      this.flaw = { seq: run.from, kind: "sequence_break" };
    else if (run.from === 0n) this.flaw = { seq: 0n, kind: "sequence_break" };
    else if (run.from === expected && run.prev_hash !== this.#last.hash)
      this.flaw = { seq: expected, kind: "link_mismatch" };
    else this.flaw = run.flaw;
    if (this.flaw) return;
    if (stored) this.count++;
    if (run.to < expected) return;
    if (!stored) this.purged += run.to - expected + 1n;
    this.#last = { seq: run.to, hash: run.hash };
  }

  /** The chain's head is kept apart from its records, so a chain whose newest records are missing is caught. */
  finish(head: Link | null): void {
    if (!this.flaw && head && head.seq >= this.expected) this.flaw = { seq: this.expected, kind: "sequence_break" };
  }
}
