import { Bell, handled, Refusal, type Runtime } from "@statekeel/base";
import { type Partition, type RecordChunk, readRecords } from "@statekeel/log";
import type { Edits } from "@statekeel/machine";
import type { Appended } from "@statekeel/projection";
import { MIB } from "@statekeel/schemas";

/** Keeps one step of a view, during which Redis serves nobody else, to a few milliseconds. */
const STEP_BYTES = MIB;
/** Beyond this, handed records are dropped, and fetched when their turn comes. */
const HANDED_BYTES_MAX = 16 * MIB;
/** How often an idle projector looks whether its view is still there. */
const IDLE_MS = 1000;

/** A partition's records in order: from a writer in this process when it has them, else from the log. */
export class Source {
  readonly #arrived: Bell;
  readonly #hurried: Bell;
  #handed: Appended[] = [];
  /** What was last taken from those, for a step. */
  #taken: Appended | undefined;
  #handedBytes = 0;
  #fed = false;
  #knownEnd = 0;
  #wanted = 0;
  #ahead: { from: number; chunk: Promise<RecordChunk> } | undefined;

  constructor(
    private readonly partition: Partition,
    runtime: Runtime,
  ) {
    this.#arrived = new Bell(runtime);
    this.#hurried = new Bell(runtime);
  }

  /** Null says that the writer's term is over. */
  hand(appended: Appended | null): void {
    this.#fed = appended !== null;
    if (appended) {
      this.#knownEnd = Math.max(this.#knownEnd, appended.next);
      if (this.#handedBytes < HANDED_BYTES_MAX) {
        this.#handed.push(appended);
        this.#handedBytes += appended.bytes;
      }
      if (this.#handedBytes >= STEP_BYTES) this.#hurried.ring();
    }
    this.#arrived.ring();
  }

  /** The edits that take a view from `position` to `end` or beyond, newest first, if all of them were handed over. */
  editsBetween(position: number, end: number): Edits[] | undefined {
    const edits: Edits[] = [];
    let reached = Math.max(end, (this.#handed.at(-1) ?? this.#taken)?.next ?? 0);
    for (let at = this.#handed.length - 1; reached > position; at--) {
      const appended = at === -1 ? this.#taken : this.#handed[at];
      if (appended?.next !== reached) return undefined;
      edits.push(appended.edits);
      reached = appended.from;
    }
    return edits;
  }

  /** Waits for a moment, unless a reader in this process wants more than `position`. */
  async rest(position: number, ms: number): Promise<void> {
    if (this.#wanted <= position) await this.#hurried.wait(ms);
  }

  /** Someone is waiting for the view to reach `position`. */
  hurry(position: number): void {
    this.#wanted = Math.max(this.#wanted, position);
    this.#knownEnd = Math.max(this.#knownEnd, position);
    this.#arrived.ring();
    this.#hurried.ring();
  }

  /**
   * The next records, or null after a while without any. While nobody waits for them, handed records
   * gather for `lingerMs`, because one large step costs less than many small ones.
   */
  async next(from: number, mayUseHanded: boolean, lingerMs: number): Promise<RecordChunk | Appended | null> {
    if (this.#fed && from >= this.#knownEnd) {
      await this.#arrived.wait(IDLE_MS);
      // An idle writer does not notice that a rival has appended, so the log is asked all the same.
    }
    if (lingerMs > 0 && this.#wanted <= from && this.#handed[0]?.from === from && this.#handedBytes < STEP_BYTES) {
      await this.#hurried.wait(lingerMs);
    }
    const chunk = (mayUseHanded && this.#takeHanded(from)) || (await this.#fetch(from));
    return chunk.next > from ? chunk : null;
  }

  #takeHanded(from: number): Appended | undefined {
    let taken: Appended | undefined;
    for (let first = this.#handed[0]; first && first.from <= (taken?.next ?? from); first = this.#handed[0]) {
      if (taken && taken.bytes >= STEP_BYTES) break;
      this.#handed.shift();
      this.#handedBytes -= first.bytes;
      if (taken) {
        taken.edits.absorb(first.edits);
        taken.next = first.next;
        taken.bytes += first.bytes;
      } else if (first.from === from) {
        taken = first;
      }
    }
    this.#taken = taken;
    return taken;
  }

  async #fetch(from: number): Promise<RecordChunk> {
    const read = (at: number): Promise<RecordChunk> =>
      readRecords(this.partition, at, {
        bytes: STEP_BYTES,
        waitMs: this.#fed || at < this.#knownEnd ? 0 : IDLE_MS,
      });
    const knownEnd = this.#knownEnd;
    const ahead = this.#ahead;
    this.#ahead = undefined;
    const chunk = await (ahead?.from === from ? ahead.chunk : read(from));
    // Someone else is appending, so follow the log until the writer here hands something over again.
    if (chunk.end > this.#knownEnd) this.#fed = false;
    this.#knownEnd = Math.max(this.#knownEnd, chunk.end);
    if (chunk.end < from && (await this.partition.end()) < from) {
      throw new Refusal(
        `Its view is at offset ${from}, beyond the end of its log. Restore the log, or delete the views.`,
      );
    }
    if (chunk.next === from && from < knownEnd) {
      throw new Error(`the log has nothing to read at offset ${from} yet`);
    }
    if (chunk.next < chunk.end && this.#handed[0]?.from !== chunk.next) {
      // Far behind: fetch the next chunk while this one is folded.
      this.#ahead = { from: chunk.next, chunk: handled(read(chunk.next)) };
    }
    return chunk;
  }
}
