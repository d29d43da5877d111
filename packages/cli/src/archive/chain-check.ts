import { tmpdir } from "node:os";
import type { ChainKind, Cover, ExportLine, Flaw, Link, Run } from "@statekeel/schemas";
import { ChainWalk, coversAll, idOf, Problem, quoted, runOf, sortable } from "@statekeel/schemas";
import type { PackedRun } from "./entries.ts";
import { entry, packRun, readEntry, recent, splitChain, unpackRun } from "./entries.ts";
import type { Header } from "./read.ts";
import { Sorter } from "./sorter.ts";

/** They sort before a chain's runs, whose places begin with a letter. */
const [HEAD, ATTESTED, TASK_PURGED] = ["0", "1", "2"];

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
  run: Run;
  stored: boolean;
}

/** One chain, as its entries come in order. */
class ChainJudge {
  name: string | undefined;
  head: (Link & { line: number }) | undefined;
  attested: Link | undefined;
  taskPurged = false;
  readonly #walk = new ChainWalk();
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
    const overlaps = run.from < this.#walk.expected;
    this.#walk.take(run, stored);
    const flaw = this.#walk.flaw ?? (overlaps ? { seq: run.from, kind: "sequence_break" as const } : null);
    if (flaw) this.#fault ??= { line, text: `${flaw.kind} at seq ${flaw.seq}: ${BREAKS[flaw.kind]}` };
    this.#last = step;
    this.#unbroken = stored ? this.#unbroken + 1 : 0;

    const { attested } = this;
    if (!attested || attested.seq < run.from || attested.seq > run.to) return;
    this.#metAt = line;
    this.#met = attested.seq === run.to && attested.hash !== run.hash ? "other" : stored ? "same" : "purged";
    if (this.#met === "same" && !this.#fault) this.findings.vouched += this.#unbroken;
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
    else if (attested && (this.#met === "purged" || this.taskPurged)) findings.attested.purged++;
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

/** Checks every chain of an export, in whatever order their lines come, in bounded memory. */
export class ChainCheck {
  readonly #sorter = new Sorter(tmpdir());
  readonly #ids = recent<string>();

  note(line: ExportLine, number: number, header: Header): void {
    const add = (of: ChainKind, id: string, run: Run, stored: boolean): void =>
      this.#sorter.add(entry(of, id, sortable(run.from) + sortable(number), number, stored, packRun(run)));
    const idFor = (name: string): string => this.#ids(name, () => idOf(header, name));
    if (line.type === "call") {
      add("calls", idFor(line.call.principal), runOf(line.call), true);
    } else if (line.type === "event") {
      add(
        "events",
        idFor(line.event.task_id),
        runOf({ ...line.event, digest_version: line.event.digest_version ?? null }),
        true,
      );
    } else if (line.type === "purged_task") {
      this.#sorter.add(entry("events", line.id, TASK_PURGED));
    } else if (line.type === "gaps" || line.type === "head") {
      if (line.name !== undefined && idFor(line.name) !== line.id)
        throw new Problem("bad_request", "Its id is not that of its name.");
      if (line.type === "head")
        this.#sorter.add(entry(line.of, line.id, HEAD, String(line.seq), line.hash, line.name, number));
      else for (const hole of line.holes) add(line.of, line.id, hole, false);
    }
  }

  attest(of: ChainKind, id: string, name: string | undefined, { seq, hash }: Link): void {
    this.#sorter.add(entry(of, id, ATTESTED, String(seq), hash, name));
  }

  finish(cover: Cover, attestedPrincipal: string | null | undefined): Findings {
    const findings: Findings = {
      chains: 0,
      faults: [],
      faultCount: 0,
      purged: 0n,
      attested: { found: 0, purged: 0, outside: 0 },
      vouched: 0,
    };
    const isCovered = (of: ChainKind, name: string | undefined): boolean =>
      coversAll(cover) ||
      (cover.principal !== null && cover.principal === attestedPrincipal) ||
      (of === "calls" && name === cover.principal);
    let judge: ChainJudge | undefined;
    for (const line of this.#sorter.sorted()) {
      const { chain, place, fields } = readEntry<unknown[]>(line);
      if (judge?.chain !== chain) {
        judge?.finish(isCovered);
        judge = new ChainJudge(chain, findings);
      }
      if (place === HEAD || place === ATTESTED) {
        const [seq, hash, name, number] = fields as [string, string, string | null, number];
        judge.name ??= name ?? undefined;
        if (place === HEAD) judge.head = { seq: BigInt(seq), hash, line: number };
        else judge.attested = { seq: BigInt(seq), hash };
      } else if (place === TASK_PURGED) {
        judge.taskPurged = true;
      } else {
        const [number, stored, run] = fields as [number, boolean, PackedRun];
        judge.take({ line: number, stored, run: unpackRun(run) });
      }
    }
    judge?.finish(isCovered);
    return findings;
  }
}
