import { type Partition, readRecords } from "@statekeel/log";
import { MIB } from "@statekeel/schemas";
import type { Stepper } from "./stepper.ts";

/** Folds a log into a view that nobody else steps, up to exactly `position`, which must end an append. */
export async function foldUpTo(
  partition: Partition,
  stepper: Stepper,
  position: number,
  onStep: () => void,
): Promise<void> {
  const read = (from: number) => {
    const reading = readRecords(partition, from, { bytes: MIB });
    reading.catch(() => {});
    return reading;
  };
  for (let reading: ReturnType<typeof read> | undefined; stepper.position < position; onStep()) {
    const chunk = await (reading ?? read(stepper.position));
    if (chunk.next === stepper.position)
      throw new Error(`${partition.shard.name} ends at ${chunk.next}, below ${position}`);
    reading = chunk.next < position ? read(chunk.next) : undefined;
    const records = chunk.records.filter(({ head }) => head.offset < position);
    if (!(await stepper.step({ ...chunk, records, next: Math.min(chunk.next, position) }, chunk.next < position))) {
      throw new Error(`the new view of ${partition.shard.name} was lost while it was being built`);
    }
  }
}
