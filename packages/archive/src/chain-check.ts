import { tmpdir } from "node:os";
import { coversAll, idOf, namesIn, type Segment, segmentOf, sortable } from "@statekeel/machine";
import { type ChainKind, type ExportLine, Problem } from "@statekeel/schemas";
import { ChainJudge, type Findings } from "./chain-judge.ts";
import {
  entry,
  type PackedLink,
  type PackedSegment,
  packLink,
  packSegment,
  readEntry,
  recent,
  splitChain,
  unpackLink,
  unpackSegment,
} from "./entries.ts";
import type { ExportHeader } from "./read.ts";
import { Sorter } from "./sorter.ts";

/** They sort in this order, and before a chain's runs, whose places begin with a letter. */
const [ENDED, HEAD, TASK_PURGED, INHERITED, ATTESTED] = ["0", "1", "2", "3", "4"];

export type HeadLine = ExportLine & { type: "head" };

/** What an attestation says of itself. */
export type Attested = Pick<ExportHeader, "principal" | "time">;

/** Checks every chain of an export, in whatever order their lines come, in bounded memory. */
export class ChainCheck {
  readonly #sorter = new Sorter(tmpdir());
  /** The ends of the chains that came nameless from other stores, and the attested names that may be theirs. */
  readonly #inherited = new Sorter(tmpdir());
  readonly #inheritedSalts = new Set<string>();
  readonly #ids = recent<string>();
  /** Until then, tasks were purged that a partial export cannot list. */
  #unlistedUntil = "";

  note(line: ExportLine, number: number, header: ExportHeader): void {
    const add = (of: ChainKind, id: string, run: Segment, stored: boolean): void =>
      this.#sorter.add(entry(of, id, sortable(run.from) + sortable(number), number, stored, packSegment(run)));
    const addFact = (salt: string | undefined, fact: string): void => {
      this.#sorter.add(fact);
      if (salt === undefined) return;
      this.#inheritedSalts.add(salt);
      this.#inherited.add(fact);
    };
    const idFor = (name: string): string => this.#ids(name, () => idOf(header, name));
    if ("name" in line && line.name !== undefined && idFor(line.name) !== line.id)
      throw new Problem("bad_request", "Its id is not that of its name.");
    switch (line.type) {
      case "call":
        add("calls", idFor(line.call.principal), segmentOf(line.call), true);
        break;
      case "event":
        add(
          "events",
          idFor(line.event.task_id),
          segmentOf({ ...line.event, digest_version: line.event.digest_version ?? null }),
          true,
        );
        break;
      case "gaps":
        for (const hole of line.holes) add(line.of, line.id, hole, false);
        break;
      case "purged_task":
        addFact(line.salt, entry("events", line.id, TASK_PURGED));
        break;
      case "restarts":
        addFact(line.salt, entry(line.of, line.id, ENDED, ...line.ended.map(packLink)));
        break;
      case "head":
        addFact(line.salt, entry(line.of, line.id, HEAD, packLink(line), line.name, number));
        break;
      case "unlisted_purges":
        this.#unlistedUntil = line.time;
        break;
    }
  }

  /** Takes a head of an attestation whose own salt is `attestedSalt`, once every line of the export is noted. */
  attest(head: HeadLine, attestedSalt: string, header: ExportHeader): void {
    const { of, name, salt = attestedSalt, restarts = 0n } = head;
    // A chain that had lost its name can be found only under the same salt.
    if (name === undefined && salt !== header.salt && !this.#inheritedSalts.has(salt)) return;
    const id = name === undefined ? head.id : idOf(header, name);
    this.#sorter.add(entry(of, id, ATTESTED, packLink(head), name, Number(restarts)));
    if (name === undefined) return;
    for (const salt of this.#inheritedSalts) this.#inherited.add(entry(of, idOf({ salt }, name), ATTESTED, id));
  }

  finish(header: ExportHeader, attestation: Attested | undefined): Findings {
    const findings: Findings = {
      chains: 0,
      faults: [],
      faultCount: 0,
      purged: 0n,
      attested: { found: 0, purged: 0, outside: 0 },
      vouched: 0,
    };
    const principals = namesIn(header.principal);
    const holdsAttestedTasks =
      !!attestation?.principal &&
      namesIn(attestation.principal).every((name) => principals.includes(name)) &&
      attestation.time > this.#unlistedUntil;
    const isCovered = (of: ChainKind, name: string | undefined): boolean =>
      coversAll(header) || (of === "calls" ? principals.includes(name as string) : holdsAttestedTasks);

    this.#matchInherited();
    let judge: ChainJudge | undefined;
    for (const line of this.#sorter.sorted()) {
      const { chain, place, fields } = readEntry<unknown[]>(line);
      if (judge?.chain !== chain) {
        judge?.finish(isCovered);
        judge = new ChainJudge(chain, findings);
      }
      if (place === HEAD || place === ATTESTED) {
        const [link, name, number] = fields as [PackedLink, string | null, number];
        judge.name ??= name ?? undefined;
        if (place === HEAD) judge.head = { ...unpackLink(link), line: number };
        else judge.attested = { ...unpackLink(link), restarts: number };
      } else if (place === ENDED) {
        judge.ended = (fields as PackedLink[]).map(unpackLink);
      } else if (place === INHERITED) {
        judge.inherited.push((fields as PackedLink[]).map(unpackLink));
      } else if (place === TASK_PURGED) {
        judge.taskPurged = true;
      } else {
        const [number, stored, run] = fields as [number, boolean, PackedSegment];
        judge.take({ line: number, stored, run: unpackSegment(run) });
      }
    }
    judge?.finish(isCovered);
    return findings;
  }

  /** Gives each attested chain what the export has of it under another store's id. */
  #matchInherited(): void {
    let trace = { chain: "", ends: [] as unknown[], taskPurged: false };
    for (const line of this.#inherited.sorted()) {
      const { chain, place, fields } = readEntry<unknown[]>(line);
      if (trace.chain !== chain) trace = { chain, ends: [], taskPurged: false };
      if (place === ENDED) trace.ends = fields;
      else if (place === HEAD) trace.ends.push(fields[0]);
      else if (place === TASK_PURGED) trace.taskPurged = true;
      else
        this.#sorter.add(
          entry(
            splitChain(chain).of,
            fields[0] as string,
            trace.taskPurged ? TASK_PURGED : INHERITED,
            ...trace.ends,
          ),
        );
    }
  }
}
