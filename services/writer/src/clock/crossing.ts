import { type Partition, recordsBetween } from "@statekeel/log";
import { correctedTime } from "@statekeel/machine";
import type { Correction, Header } from "@statekeel/schemas";
import type { Crossing } from "./store-clock.ts";

async function firstHead(partition: Partition, from: number, to: number): Promise<Header | undefined> {
  for await (const { records } of recordsBetween(partition, from, to)) if (records[0]) return records[0].header;
  return undefined;
}

/** Finds, by bisection, where the times of the records below `end` pass `time`. Undefined if they never do. */
export async function findCrossing(
  partition: Partition,
  end: number,
  corrections: readonly Correction[],
  time: number,
): Promise<Crossing | undefined> {
  let later: Omit<Crossing, "timeBefore"> | undefined;
  let timeBefore: number | undefined;
  for (let [low, high] = [0, end]; low < high; ) {
    const middle = Math.floor((low + high) / 2);
    const head = await firstHead(partition, middle, high);
    const found = head && correctedTime(corrections, head);
    if (head && found !== undefined && found <= time) {
      [low, timeBefore] = [head.offset + 1, found];
    } else {
      if (head) later = { offset: head.offset, time: found as number };
      high = middle;
    }
  }
  return later && { ...later, timeBefore };
}
