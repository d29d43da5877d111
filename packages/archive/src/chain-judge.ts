import { ChainWalk, type Segment } from "@statekeel/machine";
import { type ChainKind, type Flaw, type Link, quoted } from "@statekeel/schemas";
import { splitChain } from "./entries.ts";

const BREAKS: Record<Flaw["kind"], string> = {
  sequence_break: "a seq is missing or repeated",
  link_mismatch: "prev_hash is not the hash of the record before",
  digest_mismatch: "hash is not the digest of the record",
};

export interface ChainFault {
  /** Infinity if it is about lines that are missing. */
  line: number;
  text: string;
}

export interface Findings {
  chains: number;
  /** The earliest few. */
  faults: ChainFault[];
  faultCount: number;
  purged: bigint;
  /** Of the attested heads: how many were found, were purged, or are outside a partial export. */
  attested: { found: number; purged: number; outside: number };
  /** The stored records that lead to an attested head with no gap between. */
  vouched: number;
}

const FAULTS_KEPT = 20;

interface Step {
  line: number;
  run: Segment;
  stored: boolean;
}

/** One chain, as its entries come in order. */
export class ChainJudge {
  name: string | undefined;
  head: (Link & { line: number }) | undefined;
  attested: (Link & { restarts: number }) | undefined;
  /** Its head at each restart. */
  ended: Link[] = [];
  /** For each store that it came from without its name: its head at each restart there, and at the end. */
  readonly inherited: Link[][] = [];
  taskPurged = false;
  readonly #walk = new ChainWalk("break");
  #pending: Step | undefined;
  #last: Step | undefined;
  #unbroken = 0;
  #fault: ChainFault | undefined;
  #met: "same" | "other" | "purged" | undefined;
  #metAt = 0;

  constructor(
    readonly chain: string,
    private readonly findings: Findings,
  ) {}

  /** An event replaces an earlier one with its seq, so each step waits for the next. */
  take(step: Step | undefined): void {
    const pending = this.#pending;
    this.#pending = step;
    const replaced =
      splitChain(this.chain).of === "events" &&
      pending?.stored &&
      step?.stored &&
      pending.run.from === step.run.from;
    if (pending && !replaced) this.#walkOver(pending);
  }

  #walkOver(step: Step): void {
    const { run, stored, line } = step;
    this.#walk.take(run, stored);
    const { flaw } = this.#walk;
    if (flaw) this.#fault ??= { line, text: `${flaw.kind} at seq ${flaw.seq}: ${BREAKS[flaw.kind]}` };
    this.#last = step;
    this.#unbroken = stored ? this.#unbroken + 1 : 0;

    const { attested } = this;
    if (attested?.restarts !== this.ended.length || attested.seq < run.from || attested.seq > run.to) return;
    this.#metAt = line;
    this.#met = attested.seq === run.to && attested.hash !== run.hash ? "other" : stored ? "same" : "purged";
    if (this.#met === "same" && !this.#fault) this.findings.vouched += this.#unbroken;
  }

  /** Whether the attested head lay in a run of the chain of which only the end is left. */
  #wasPurgedWhole({ seq, hash, restarts }: Link & { restarts: number }): boolean {
    return [this.ended, ...(this.#met ? [] : this.inherited)].some((ends) => {
      const end = ends[restarts];
      return end && (end.seq > seq || (end.seq === seq && end.hash === hash));
    });
  }

  finish(isCovered: (of: ChainKind, name: string | undefined) => boolean): void {
    this.take(undefined);
    const { findings, head, attested } = this;
    const { of, id } = splitChain(this.chain);
    const end = this.#last?.run;
    if (end) findings.chains++;
    findings.purged += this.#walk.purged;
    if (end?.to !== head?.seq || end?.hash !== head?.hash) {
      this.#fault ??= {
        line: head?.line ?? this.#last?.line ?? 0,
        text: "the file does not state the head at which it ends",
      };
    }

    if (attested && this.#met === "same") findings.attested.found++;
    else if (attested && (this.#met === "purged" || this.taskPurged || this.#wasPurgedWhole(attested)))
      findings.attested.purged++;
    else if (attested && !end && !isCovered(of, this.name)) findings.attested.outside++;
    else if (attested && this.#met)
      this.#fault ??= {
        line: this.#metAt,
        text: `seq ${attested.seq} does not have the attested hash, so it or a record before it was rewritten`,
      };
    else if (attested)
      this.#fault ??= {
        line: head?.line ?? Number.POSITIVE_INFINITY,
        text: `it was attested up to seq ${attested.seq}, and ${end ? `ends at ${end.to}` : "is missing"}, so it was cut short`,
      };

    if (!this.#fault) return;
    findings.faultCount++;
    findings.faults.push({
      ...this.#fault,
      text: `The ${of} of ${this.name === undefined ? `a purged name (${id})` : quoted(this.name)}: ${this.#fault.text}.`,
    });
    findings.faults = findings.faults.sort((a, b) => a.line - b.line).slice(0, FAULTS_KEPT);
  }
}
