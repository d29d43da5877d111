import { getOrCreate } from "@statekeel/base";
import { victimsIn } from "@statekeel/machine";
import type { PartitionReader } from "./partition-reader.ts";

const SUMMARIES_MAX = 256;

/** One step of a purge, with the ids of what it took. */
export interface PurgeSummary {
  offset: number;
  time: number;
  before: bigint | null;
  /** The offset of the step before it, or -1. */
  previous: number;
  /** What it took whole or from the start, such as keys and tasks. */
  ids: ReadonlySet<string>;
  /** The chains of which it took some seqs. */
  chains: ReadonlySet<string>;
}

const idsOf = (victims: readonly { id: string }[]): Set<string> => new Set(victims.map(({ id }) => id));

/** Caches one partition's purge steps, which never change. After an outage, many retries look at the same ones. */
export class PurgeSummaries {
  readonly #summaries = new Map<number, Promise<PurgeSummary | undefined>>();

  constructor(private readonly reader: PartitionReader) {}

  at(offset: number): Promise<PurgeSummary | undefined> {
    if (this.#summaries.size > SUMMARIES_MAX) this.#summaries.clear();
    return getOrCreate(this.#summaries, offset, () =>
      this.#read(offset).catch((error) => {
        this.#summaries.delete(offset);
        throw error;
      }),
    );
  }

  async #read(offset: number): Promise<PurgeSummary | undefined> {
    const record = await this.reader.record(offset, this.reader.ownCaller());
    if (record?.type !== "Purged") return undefined;
    const { header, purge, previous, chains } = record;
    const before = purge?.before ?? null;
    return {
      offset,
      time: header.time,
      before,
      previous,
      ids: idsOf(victimsIn({ ...record, chains: [] })),
      chains: idsOf(chains),
    };
  }
}
