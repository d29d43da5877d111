import { compareUtf8, FatalError, pause } from "@statekeel/base";
import type { Partition } from "@statekeel/log";
import { readableOffset, type View, type Watermarked } from "@statekeel/views";
import { ViewUpdater } from "./view-updater.ts";

const STEP = 500;
const WAIT_MS_MAX = 10_000;

/** The lowest entry above a page, if more may follow it. */
function afterFullPage(indexEntries: readonly string[]): string | undefined {
  return indexEntries.length === STEP ? `${indexEntries.at(-1)}\0` : undefined;
}

export interface Difference {
  what: "row" | "index entry";
  name: string;
  /** How the live view stands to the log. */
  fault: "missing" | "extra" | "different";
}

/**
 * Compares a live view with a fresh fold of the log in `scratch`. The live one may be moving, so each
 * part of it is read first, and the fresh one is then brought to the offset of that very read.
 */
export class Comparison {
  rows = 0;

  private constructor(
    private readonly partition: Partition,
    private readonly live: View,
    private readonly scratch: View,
    private readonly storeId: string,
    private readonly updater: ViewUpdater,
    private readonly onProgress: (offset: number) => void,
  ) {}

  static async open(
    partition: Partition,
    live: View,
    scratch: View,
    storeId: string,
    onProgress: (offset: number) => void,
  ): Promise<Comparison> {
    return new Comparison(partition, live, scratch, storeId, await ViewUpdater.open(scratch, storeId), onProgress);
  }

  /** How far the comparison has come in the log. */
  get offset(): number {
    return this.updater.offset;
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
      const want = await this.#indexEntries(from, afterFullPage(have));
      const to: string | undefined = afterFullPage(want) ?? afterFullPage(have);
      for (const name of want) if (!have.includes(name)) yield { what: "index entry", name, fault: "missing" };
      for (const name of have) {
        if (!want.includes(name) && (to === undefined || compareUtf8(name, to) < 0))
          yield { what: "index entry", name, fault: "extra" };
      }
      from = to;
    }
  }

  async #indexEntries(from: string, to: string | undefined): Promise<string[]> {
    return (await this.scratch.scan([{ prefix: "", from, to, limit: STEP }])).values[0] as string[];
  }

  /** Reads from the live view, and returns once the fresh fold stands where the live one did. */
  async #inStep<T>(read: () => Promise<Watermarked<T>>): Promise<T[]> {
    for (let waitedMs = 0; waitedMs < WAIT_MS_MAX; waitedMs += 50) {
      const { watermark, values } = await read();
      const offset = readableOffset(watermark, this.storeId);
      await this.updater.foldUpTo(this.partition, offset, this.onProgress);
      if (offset > 0 && offset === this.offset && this.updater.settled) return values;
      await pause(50);
    }
    throw new FatalError(
      `The view of ${this.partition.id.name} is too far behind its log to compare. Let a projector catch up first.`,
    );
  }
}
