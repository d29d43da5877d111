import { Condition, FatalError, handled, type Runtime } from "@statekeel/base";
import { type FetchedRecords, type Partition, readRecords } from "@statekeel/log";
import type { Edits } from "@statekeel/machine";
import type { Appended } from "@statekeel/projection";
import { MIB } from "@statekeel/schemas";

/** Keeps one step of a view, during which Redis serves nobody else, to a few milliseconds. */
const STEP_BYTES = MIB;
/** Beyond this, local records are dropped, and fetched when their turn comes. */
const LOCAL_BYTES_MAX = 16 * MIB;
/** How often an idle projector looks whether its view is still there. */
const IDLE_MS = 1000;

/** A partition's records in order: from a writer in this process when it has them, else from the log. */
export class RecordSource {
  readonly #arrived: Condition;
  readonly #demanded: Condition;
  #local: Appended[] = [];
  /** What was last taken from those, for a step. */
  #taken: Appended | undefined;
  #localBytes = 0;
  #hasLocalWriter = false;
  #knownEnd = 0;
  #wanted = 0;
  #ahead: { from: number; fetched: Promise<FetchedRecords> } | undefined;

  constructor(
    private readonly partition: Partition,
    runtime: Runtime,
  ) {
    this.#arrived = new Condition(runtime);
    this.#demanded = new Condition(runtime);
  }

  /** Null says that the writer's term is over. */
  onAppend(appended: Appended | null): void {
    this.#hasLocalWriter = appended !== null;
    if (appended) {
      this.#knownEnd = Math.max(this.#knownEnd, appended.next);
      if (this.#localBytes < LOCAL_BYTES_MAX) {
        this.#local.push(appended);
        this.#localBytes += appended.bytes;
      }
      if (this.#localBytes >= STEP_BYTES) this.#demanded.notifyAll();
    }
    this.#arrived.notifyAll();
  }

  /** The edits that take a view from `offset` to `end` or beyond, newest first, if all of them came from the writer here. */
  editsBetween(offset: number, end: number): Edits[] | undefined {
    const edits: Edits[] = [];
    let reached = Math.max(end, (this.#local.at(-1) ?? this.#taken)?.next ?? 0);
    for (let at = this.#local.length - 1; reached > offset; at--) {
      const appended = at === -1 ? this.#taken : this.#local[at];
      if (appended?.next !== reached) return undefined;
      edits.push(appended.edits);
      reached = appended.from;
    }
    return edits;
  }

  /** Waits for a moment, unless a reader in this process wants more than `offset`. */
  async rest(offset: number, ms: number): Promise<void> {
    if (this.#wanted <= offset) await this.#demanded.wait(ms);
  }

  /** Someone is waiting for the view to reach `offset`. */
  demand(offset: number): void {
    this.#wanted = Math.max(this.#wanted, offset);
    this.#knownEnd = Math.max(this.#knownEnd, offset);
    this.#arrived.notifyAll();
    this.#demanded.notifyAll();
  }

  /**
   * The next records, or null after a while without any. While nobody waits for them, local records
   * gather for `lingerMs`, because one large step costs less than many small ones.
   */
  async next(from: number, mayUseLocal: boolean, lingerMs: number): Promise<FetchedRecords | Appended | null> {
    if (this.#hasLocalWriter && from >= this.#knownEnd) {
      await this.#arrived.wait(IDLE_MS);
      // An idle writer does not notice that a rival has appended, so the log is asked all the same.
    }
    if (lingerMs > 0 && this.#wanted <= from && this.#local[0]?.from === from && this.#localBytes < STEP_BYTES) {
      await this.#demanded.wait(lingerMs);
    }
    const fetched = (mayUseLocal && this.#takeLocal(from)) || (await this.#fetch(from));
    return fetched.next > from ? fetched : null;
  }

  #takeLocal(from: number): Appended | undefined {
    let taken: Appended | undefined;
    for (let first = this.#local[0]; first && first.from <= (taken?.next ?? from); first = this.#local[0]) {
      if (taken && taken.bytes >= STEP_BYTES) break;
      this.#local.shift();
      this.#localBytes -= first.bytes;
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

  async #fetch(from: number): Promise<FetchedRecords> {
    const read = (at: number): Promise<FetchedRecords> =>
      readRecords(this.partition, at, {
        bytes: STEP_BYTES,
        waitMs: this.#hasLocalWriter || at < this.#knownEnd ? 0 : IDLE_MS,
      });
    const knownEnd = this.#knownEnd;
    const ahead = this.#ahead;
    this.#ahead = undefined;
    const fetched = await (ahead?.from === from ? ahead.fetched : read(from));
    // Someone else is appending, so follow the log until the writer here appends again.
    if (fetched.end > this.#knownEnd) this.#hasLocalWriter = false;
    this.#knownEnd = Math.max(this.#knownEnd, fetched.end);
    if (fetched.end < from && (await this.partition.end()) < from) {
      throw new FatalError(
        `Its view is at offset ${from}, beyond the end of its log. Restore the log, or delete the views.`,
      );
    }
    if (fetched.next === from && from < knownEnd) {
      throw new Error(`the log has nothing to read at offset ${from} yet`);
    }
    if (fetched.next < fetched.end && this.#local[0]?.from !== fetched.next) {
      // Far behind: fetch the next records while this one is folded.
      this.#ahead = { from: fetched.next, fetched: handled(read(fetched.next)) };
    }
    return fetched;
  }
}
