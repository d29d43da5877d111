import { digestOf } from "../chains.ts";

/** A chain that forgets nothing: a purged record is only marked. */
export class Chain {
  readonly records = new Map();
  readonly purged = new Set<number>();

  constructor(readonly restarts = 0) {}

  get all() {
    return [...this.records.values()].sort((a, b) => a.seq - b.seq);
  }

  get live() {
    return this.all.filter(({ seq }) => !this.purged.has(seq));
  }

  get isWhollyPurged(): boolean {
    return this.records.size > 0 && this.live.length === 0;
  }

  put(record): void {
    this.purged.delete(record.seq);
    this.records.set(record.seq, record);
  }

  /** A sound record at the chain's end, unless `twist` says otherwise. */
  next(fields, twist = "none") {
    const head = this.all.at(-1)?.seq ?? 0;
    const seq = Math.max(1, { gap: head + 2, back: head - 1, first: 1 }[twist] ?? head + 1);
    const record = { ...fields, seq, prev_hash: this.records.get(seq - 1)?.hash ?? "" };
    return { ...record, hash: twist === "hash" ? "wrong" : digestOf(record) };
  }

  verdict() {
    let [last, count, purged] = [{ seq: 0, hash: "" }, 0, 0];
    const end = (fields) => ({
      ...fields,
      count,
      ...(fields.ok && { purged: purged || undefined }),
      restarts: this.restarts || undefined,
    });
    for (const record of this.all) {
      const { seq } = record;
      if (seq !== last.seq + 1) return end({ ok: false, seq, kind: "sequence_break" });
      if (record.prev_hash !== last.hash) return end({ ok: false, seq, kind: "link_mismatch" });
      if (record.hash !== digestOf(record)) return end({ ok: false, seq, kind: "digest_mismatch" });
      if (this.purged.has(seq)) purged++;
      else count++;
      last = record;
    }
    return end({ ok: true });
  }
}
