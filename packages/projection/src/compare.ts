import { compareUtf8, pause, Refusal } from "@statekeel/base";
import type { Partition } from "@statekeel/log";
import { reachOf, type Stamped, type View } from "@statekeel/views";
import { Stepper } from "./stepper.ts";

const STEP = 500;
const WAIT_MS_MAX = 10_000;

/** The lowest member above a page, if more may follow it. */
function afterFullPage(members: readonly string[]): string | undefined {
  return members.length === STEP ? `${members.at(-1)}\0` : undefined;
}

export interface Difference {
  what: "row" | "index entry";
  name: string;
  /** How the live view stands to the log. */
  fault: "missing" | "extra" | "different";
}

/**
 * Compares a live view with a fresh fold of the log in `scratch`. The live one may be moving, so each
 * part of it is read first, and the fresh one is then brought to the position of that very read.
 */
export class Comparison {
  rows = 0;

  private constructor(
    private readonly partition: Partition,
    private readonly live: View,
    private readonly scratch: View,
    private readonly store: string,
    private readonly stepper: Stepper,
    private readonly onProgress: (position: number) => void,
  ) {}

  static async open(
    partition: Partition,
    live: View,
    scratch: View,
    store: string,
    onProgress: (position: number) => void,
  ): Promise<Comparison> {
    return new Comparison(partition, live, scratch, store, await Stepper.open(scratch, store), onProgress);
  }

  /** How far the comparison has come in the log. */
  get position(): number {
    return this.stepper.position;
  }

  async *differences(): AsyncGenerator<Difference> {
    await this.#inStep(() => this.live.get([]));
    for (const source of [this.scratch, this.live]) {
      for await (const rows of source.rows()) {
        const keys = rows.map(([key]) => key);
        const found = await this.#inStep(() => this.live.get(keys));
        const expected = (await this.scratch.get(keys)).values;
        for (const [index, name] of keys.entries()) {
          const [have, want] = [found[index], expected[index]];
          if (source === this.live) {
            if (have && !want) yield { what: "row", name, fault: "extra" };
          } else if (want) {
            this.rows++;
            if (!have?.equals(want)) yield { what: "row", name, fault: have ? "different" : "missing" };
          }
        }
      }
    }

    for (let from: string | undefined = ""; from !== undefined; ) {
      const range = { prefix: "", from, limit: STEP };
      const [have] = (await this.#inStep(() => this.live.scan([range]))) as [string[]];
      // Compare only as far as both pages go.
      const want = await this.#members(from, afterFullPage(have));
      const to: string | undefined = afterFullPage(want) ?? afterFullPage(have);
      for (const name of want) if (!have.includes(name)) yield { what: "index entry", name, fault: "missing" };
      for (const name of have) {
        if (!want.includes(name) && (to === undefined || compareUtf8(name, to) < 0))
          yield { what: "index entry", name, fault: "extra" };
      }
      from = to;
    }
  }

  async #members(from: string, to: string | undefined): Promise<string[]> {
    return (await this.scratch.scan([{ prefix: "", from, to, limit: STEP }])).values[0] as string[];
  }

  /** Reads from the live view, and returns once the fresh fold stands where the live one did. */
  async #inStep<T>(read: () => Promise<Stamped<T>>): Promise<T[]> {
    for (let waitedMs = 0; waitedMs < WAIT_MS_MAX; waitedMs += 50) {
      const { stamp, values } = await read();
      const position = reachOf(stamp, this.store);
      await this.stepper.foldUpTo(this.partition, position, this.onProgress);
      if (position > 0 && position === this.position && this.stepper.settled) return values;
      await pause(50);
    }
    throw new Refusal(
      `The view of ${this.partition.shard.name} is too far behind its log to compare. Let a projector catch up first.`,
    );
  }
}
