import { Refusal } from "@statekeel/base";
import { checkGenesis, ENTRY_OVERHEAD_BYTES, type Entry, EntryMaker, type Partition } from "@statekeel/log";
import { fold, rowsToFold } from "@statekeel/projector";
import { CLOCK, type Identity, type LogRecord } from "@statekeel/schemas";
import type { Outcome } from "./commands.ts";
import type { Result, Submission } from "./endpoint.ts";
import { KnownRows, type ViewAccess } from "./known-rows.ts";
import { recall } from "./recall.ts";
import { decide, outcomeOf, rowsToDecide } from "./rules/decide.ts";
import type { Fact } from "./rules/decision.ts";

export interface Job {
  submission: Submission;
  /** What its sender is told if the term ends now. */
  result: Result;
}

interface Batch {
  records: LogRecord[];
  entries: Entry[];
  bytes: number;
}

/**
 * An unbroken run of appends by one writer, each of which landed where it was expected. That proves
 * that nobody else wrote in between, so the rows it decides from are the partition's true state.
 * Any method that throws has ended the term: the object must not be used again.
 */
export class Term {
  /** The offset of the record that began it. */
  number = -1;
  readonly #rows: KnownRows;
  readonly #maker = new EntryMaker();
  #time = 0;

  private constructor(
    private readonly partition: Partition,
    private readonly access: ViewAccess,
    public end: number,
  ) {
    this.#rows = new KnownRows(access, end);
  }

  static async begin(partition: Partition, access: ViewAccess, identity: Identity): Promise<Term> {
    await checkGenesis(partition, identity);
    const term = new Term(partition, access, await partition.end());
    await term.#rows.load([CLOCK]);
    term.#time = term.#rows.get(CLOCK)?.time ?? 0;
    await term.renew();
    return term;
  }

  /** Takes a new number, which kills every command that names the old one. */
  async renew(): Promise<void> {
    const number = this.end;
    await this.note({ type: "Term" });
    this.number = number;
  }

  /** Appends a record of the writer's own. */
  async note(fact: Fact): Promise<void> {
    const batch = this.#encode([fact], this.end, { id: "", token: "" });
    await this.#rows.load(batch.records.flatMap(rowsToFold));
    for (const record of batch.records) fold(record, this.#rows);
    await this.#append(batch);
  }

  /** Appends tombstones. They take offsets, so they too must go through the one append in flight. */
  forget(keys: readonly Buffer[]): Promise<void> {
    return this.#append({ records: [], entries: keys.map((key) => ({ key, value: null })), bytes: keys.length });
  }

  /** Decides the jobs in order, and commits them in one append. Returns those that did not fit. */
  async commit(jobs: readonly Job[]): Promise<Job[]> {
    const fresh = await this.#withoutLanded(jobs);
    await this.#loadFor(fresh);

    const batch: Batch = { records: [], entries: [], bytes: 0 };
    const outcomes: Outcome[] = [];
    const writers: Job[] = [];
    for (const job of fresh) {
      // The jobs before it may have changed which rows this one needs.
      const reloading = this.#loadFor([job]);
      if (reloading) await reloading;
      const offset = this.end + batch.records.length;
      const decision = decide(job.submission.command, this.#rows, offset);
      if (!Array.isArray(decision)) {
        outcomes.push(decision);
        continue;
      }
      const { records, entries, bytes } = this.#encode(decision, offset, job.submission);
      if (batch.bytes + bytes > this.partition.appendBytesMax) {
        if (batch.bytes > 0) break;
        outcomes.push({ kind: "too_large", bytesMax: this.partition.appendBytesMax });
        continue;
      }
      const loading = this.#rows.load(records.flatMap(rowsToFold));
      if (loading) await loading;
      for (const record of records) fold(record, this.#rows);
      batch.records.push(...records);
      batch.entries.push(...entries);
      batch.bytes += bytes;
      outcomes.push(outcomeOf(records));
      writers.push(job);
    }

    // A refusal is a read, and is only as good as the proof that these rows are still the latest.
    for (const job of writers) job.result = { kind: "unknown" };
    if (writers.length > 0) await this.#append(batch);
    else if (outcomes.length > 0 && (await this.partition.end()) !== this.end) throw this.#overtaken();
    for (const [index, outcome] of outcomes.entries()) (fresh[index] as Job).result = outcome;
    this.#rows.trim(this.end);
    return fresh.slice(outcomes.length);
  }

  /** Returns nothing when all that the jobs need is loaded already. */
  #loadFor(jobs: readonly Job[]): Promise<void> | undefined {
    const keys = jobs.flatMap((job) => rowsToDecide(job.submission.command, this.#rows));
    return this.#rows.load(keys)?.then(() => this.#loadFor(jobs));
  }

  /** Answers the jobs whose earlier attempt is in the log, and returns the others. */
  async #withoutLanded(jobs: readonly Job[]): Promise<readonly Job[]> {
    const resent = jobs.map((job) => job.submission).filter(({ since }) => since !== null);
    if (resent.length === 0) return jobs;
    const landed = await recall(this.partition, resent, this.number);
    return jobs.filter((job) => {
      const records = landed.get(job.submission.id);
      if (records) job.result = outcomeOf(records);
      return !records;
    });
  }

  #encode(facts: readonly Fact[], offset: number, { id, token }: { id: string; token: string }): Batch {
    this.#time = Math.max(this.#time, Date.now());
    const records = facts.map((fact, index) => {
      const record = fact as LogRecord;
      record.head = {
        offset: offset + index,
        time: this.#time,
        token,
        command: id,
        last: index === facts.length - 1,
      };
      return record;
    });
    const entries = records.map((record) => this.#maker.entry(record));
    const bytes = entries.reduce((sum, { value }) => sum + (value?.length ?? 0) + ENTRY_OVERHEAD_BYTES, 0);
    return { records, entries, bytes };
  }

  async #append({ records, entries, bytes }: Batch): Promise<void> {
    const from = this.end;
    const landed = await this.partition.append(entries);
    if (landed > from) throw this.#overtaken();
    if (landed < from) {
      throw new Refusal(
        `An append meant for offset ${from} landed at ${landed}, so the log was truncated. Restore it.`,
      );
    }
    this.end += entries.length;
    this.access.projector.hand(this.partition.shard, { from, next: this.end, records, bytes });
  }

  #overtaken(): Error {
    return new Error("another writer has appended to the partition");
  }
}
