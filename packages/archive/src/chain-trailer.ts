import { headAfter, higher, holesAfterPut } from "@statekeel/machine";
import type { Hole, Link } from "@statekeel/schemas";
import { splitChain } from "./entries.ts";

export type Line = Record<string, unknown>;

/** The lines that close one chain in an export. Its facts come first, and then its records by chunk and offset. */
export class ChainTrailer {
  name: string | undefined;
  /** What the file calls it. Undefined for a chain that the file must not tell of. */
  id: string | undefined;
  salt: string | undefined;
  /** What lies below this offset went with its task, or belongs to the chain before a restart. */
  floor = -1;
  taskPurged = false;
  ended: Link[] = [];
  #head: Link | null = null;
  #chunk = "";
  #holes: Hole[] = [];

  constructor(readonly chain: string) {}

  *take(chunk: string, offset: number, fact: Link | Hole[]): Generator<Line> {
    if (chunk !== this.#chunk) yield* this.#gaps(this.#holes.splice(0));
    this.#chunk = chunk;
    if (offset < this.floor) return;
    // A purge restates all of a chunk's holes, and an event may be put again where one was purged.
    this.#holes = Array.isArray(fact) ? fact : holesAfterPut(this.#holes, fact.seq);
    if (!Array.isArray(fact)) this.#head = higher(this.#head, fact);
  }

  /** Holes that an import brought, which no purge restates. */
  *add(offset: number, holes: Hole[]): Generator<Line> {
    if (offset >= this.floor) yield* this.#gaps(holes);
  }

  *finish(): Generator<Line> {
    yield* this.#gaps(this.#holes);
    const { id, salt, ended } = this;
    if (id === undefined) return;
    if (this.taskPurged) yield { type: "purged_task", id, salt };
    if (ended.length > 0) yield this.#line("restarts", { ended });
    if (this.#head) yield this.#line("head", { ...this.#head, restarts: ended.length || undefined });
  }

  *#gaps(holes: Hole[]): Generator<Line> {
    if (holes.length === 0 || this.id === undefined) return;
    this.#head = headAfter(this.#head, holes);
    yield this.#line("gaps", { holes });
  }

  #line(type: string, fields: object): Line {
    return { type, of: splitChain(this.chain).of, id: this.id, name: this.name, salt: this.salt, ...fields };
  }
}
