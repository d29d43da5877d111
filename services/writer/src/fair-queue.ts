import { getOrCreate } from "@statekeel/base";

/** A queue for each token, so that one with a long backlog does not hold up the others. */
export class FairQueue<Item> {
  /** The longest unserved first. */
  readonly #lanes = new Map<string, Item[]>();

  constructor(private readonly weigh: (item: Item) => number) {}

  get empty(): boolean {
    return this.#lanes.size === 0;
  }

  push(lane: string, item: Item): void {
    getOrCreate(this.#lanes, lane, () => []).push(item);
  }

  /** Returns items that were taken and not served. They keep their order, and the lane that was served last waits longest. */
  putBack(items: readonly Item[], laneOf: (item: Item) => string, servedLast: string): void {
    for (const item of items.toReversed()) getOrCreate(this.#lanes, laneOf(item), () => []).unshift(item);
    const waiting = this.#lanes.get(servedLast);
    if (waiting && this.#lanes.delete(servedLast)) this.#lanes.set(servedLast, waiting);
  }

  /** About `weight` of items, shared out equally between the lanes, and in order within each. */
  take(weight: number): Item[] {
    const share = weight / this.#lanes.size;
    const taken: Item[] = [];
    let total = 0;
    for (const [lane, items] of [...this.#lanes]) {
      if (total >= weight) break;
      let count = 0;
      for (const limit = total + share; count < items.length && total < limit; count++) {
        taken.push(items[count] as Item);
        total += this.weigh(items[count] as Item);
      }
      this.#lanes.delete(lane);
      if (count < items.length) this.#lanes.set(lane, items.slice(count));
    }
    return taken;
  }
}
