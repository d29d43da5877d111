import type { ChainKind, Hole, Link, LogRecord } from "@statekeel/schemas";
import { chunkOf, sortable } from "@statekeel/schemas";
import type { PackedRun } from "./entries.ts";
import { entry, packRun, readEntry, recent, splitChain, unpackRun } from "./entries.ts";
import { Sorter } from "./sorter.ts";

type Line = Record<string, unknown>;

/** They sort before a chain's chunks, whose places begin with a letter. */
const [NAME, TASK_PURGED] = ["0", "1"];

/** One chain, as its entries come in order of chunk and then of offset. */
class Closing {
  name: string | undefined;
  purgedAt = -1;
  #head: Link | undefined;
  #chunk = "";
  #holes: Hole[] = [];

  constructor(readonly chain: string) {}

  *take(chunk: string, offset: number, fact: { seq: bigint; hash: string } | Hole[]): Generator<Line> {
    if (chunk !== this.#chunk) yield* this.#gaps();
    this.#chunk = chunk;
    if (offset < this.purgedAt) return;
    // A purge restates all of a chunk's holes, and an event may be put again where one was purged.
    this.#holes = Array.isArray(fact) ? fact : this.#holes.filter(({ from }) => from !== fact.seq);
    if (!Array.isArray(fact)) this.#reach(fact);
  }

  *finish(): Generator<Line> {
    yield* this.#gaps();
    const { of, id } = splitChain(this.chain);
    if (this.purgedAt >= 0) yield { type: "purged_task", id };
    if (this.#head) yield { type: "head", of, id, name: this.name, ...this.#head };
  }

  *#gaps(): Generator<Line> {
    const last = this.#holes.at(-1);
    if (!last) return;
    this.#reach({ seq: last.to, hash: last.hash });
    yield { type: "gaps", ...splitChain(this.chain), name: this.name, holes: this.#holes.splice(0) };
  }

  #reach(link: Link): void {
    if (!this.#head || link.seq >= this.#head.seq) this.#head = link;
  }
}

/** Works out the lines that close an export: each chain's lawful gaps, and its head. */
export class ChainLines {
  readonly #sorter: Sorter;
  readonly #named = recent<true>();

  constructor(folder: string) {
    this.#sorter = new Sorter(folder);
  }

  name(of: ChainKind, id: string, name: string): void {
    this.#named(of + id, () => {
      this.#sorter.add(entry(of, id, NAME, name));
      return true;
    });
  }

  note(record: LogRecord): void {
    const { offset } = record.head;
    const add = (of: ChainKind, id: string, chunk: string, ...fact: unknown[]): void =>
      this.#sorter.add(entry(of, id, chunk + sortable(offset), chunk, offset, ...fact));
    if (record.type === "TaskVersion") {
      this.name("events", record.id, record.task.task_id);
    } else if (record.type === "EventVersion" || record.type === "CallMade") {
      const [of, name, { seq, hash }] =
        "call" in record
          ? (["calls", record.call.principal, record.call] as const)
          : (["events", record.event.task_id, record.event] as const);
      this.name(of, record.id, name);
      add(of, record.id, chunkOf(seq), String(seq), hash);
    } else if (record.type === "Purged") {
      for (const { id } of record.tasks)
        this.#sorter.add(entry("events", id, TASK_PURGED + sortable(offset), offset));
      for (const { of, id, chunk, holes } of record.chains) add(of, id, chunk, holes.map(packRun));
    }
  }

  *lines(): Generator<Line> {
    let closing: Closing | undefined;
    for (const line of this.#sorter.sorted()) {
      const { chain, place, fields } = readEntry<[string, number, string | PackedRun[], string]>(line);
      if (closing?.chain !== chain) {
        yield* closing?.finish() ?? [];
        closing = new Closing(chain);
      }
      const [first, offset, fact, hash] = fields;
      if (place === NAME) closing.name = first;
      else if (place[0] === TASK_PURGED) closing.purgedAt = Number(first);
      else
        yield* closing.take(first, offset, Array.isArray(fact) ? fact.map(unpackRun) : { seq: BigInt(fact), hash });
    }
    yield* closing?.finish() ?? [];
  }
}
