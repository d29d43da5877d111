import { decodeRecord } from "@statekeel/schemas";
import type { Contents, Purging } from "../faults/history.ts";
import { assemblerOf } from "../support/layers.ts";
import type { MemoryPartition } from "./log.ts";

/** Every append that ever landed, compacted or not. Of the product it uses only the decoding of bytes. */
export class FinalLog {
  readonly valid = [];
  voidAppends = 0;
  /** Valid appends by another process than the one before. */
  takeovers = 0;

  constructor(partitions: MemoryPartition[]) {
    for (const { appends } of partitions) {
      let writer: string | undefined;
      for (const { by, entries } of appends.slice(1)) {
        if (!entries[0].value) continue;
        const records = entries.map(({ value }) => decodeRecord(value));
        if (records[0].header.offset !== entries[0].offset) {
          this.voidAppends++;
          continue;
        }
        if (writer && writer !== by) this.takeovers++;
        writer = by;
        this.valid.push(...records);
      }
    }
  }

  /** The values of the record clients' puts and calls. */
  contents(): Contents {
    const contents = {};
    const add = (subject: string, value: string) => {
      contents[subject] = [...(contents[subject] ?? []), value];
    };
    const wholeOf = assemblerOf(this.valid);
    for (const record of this.valid) {
      const { type, key, payload, call } = record;
      if (type === "StateVersion" && key.startsWith("k/") && payload) add(key, JSON.parse(wholeOf(record)).state);
      if (type === "CallMade" && call.principal.startsWith("calls-")) add(call.principal, call.tool);
    }
    return contents;
  }

  commandsStoredTwice(): string[] {
    const ids = this.valid.flatMap(({ header }) => (header.last && header.command ? header.command : []));
    return ids.filter((id, index) => ids.indexOf(id) < index);
  }
}

/** The targets of acknowledged purges that some entry still holds, void entries included. */
export function stillInTheLog(partitions: MemoryPartition[], purgings: Purging[]): string[] {
  const names = partitions
    .flatMap(({ appends }) => appends.flatMap(({ kept }) => kept))
    .flatMap(({ value }) => (value ? decodeRecord(value) : []))
    .map(({ key, task, call }) => key ?? task?.task_id ?? (call && `call ${call.seq} of ${call.principal}`));
  return purgings.flatMap(({ purge, targets }) => (purge === "ok" ? targets.filter((t) => names.includes(t)) : []));
}
