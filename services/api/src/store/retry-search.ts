import { type Command, correctedTime, ERASURE, horizonOf, type Outcome, type Repeatable } from "@statekeel/machine";
import type { Correction, Header } from "@statekeel/schemas";
import type { Caller } from "./caller.ts";
import { NEVER_LOCKED } from "./import-lock.ts";
import { outcomeUnknown, timeIn } from "./outcomes.ts";
import type { PartitionReader } from "./partition-reader.ts";
import type { PurgeSummary } from "./purge-summaries.ts";
import type { PartitionClient } from "./store.ts";

/**
 * A row remembers its last 16 requests, and a purge takes them with it. So for a repeat that states its
 * age, the API first searches as far back as the first attempt could be. If it cannot tell, nothing is stored.
 */

/** Covers the repeat's own way here, and clocks that differ a little. */
const MARGIN_MS = 30_000;
const SEARCHES_MAX = 3;
/** About a million purged keys. It bounds what one repeat costs. */
const PURGE_STEPS_MAX = 4096;

export interface Retry {
  request_id?: string | undefined;
  request_age_ms?: bigint | undefined;
}

/** The part of a partition's log in which a first attempt could be. */
export class RetrySearch {
  constructor(
    readonly reader: PartitionReader,
    private readonly purges: PartitionClient["purges"],
    readonly caller: Caller,
    readonly end: number,
    readonly sinceMs: number,
    private readonly corrections: readonly Correction[],
  ) {}

  static async begin(partition: PartitionClient, ageMs: bigint, caller: Caller): Promise<RetrySearch> {
    const { reader } = partition;
    const { now } = await timeIn(partition, caller);
    const [end, corrections] = await Promise.all([reader.end(caller, NEVER_LOCKED), reader.corrections(caller)]);
    return new RetrySearch(reader, partition.purges, caller, end, now - Number(ageMs) - MARGIN_MS, corrections);
  }

  includes(written: Pick<Header, "offset" | "time">): boolean {
    return correctedTime(this.corrections, written) >= this.sinceMs;
  }

  /** The oldest request that a row remembers, if the first attempt could be older still. */
  beyond(requests: Buffer | undefined): Pick<Header, "offset" | "time"> | undefined {
    const horizon = horizonOf(requests);
    return horizon && this.includes(horizon) ? horizon : undefined;
  }

  /** Throws if a purge may have taken the first attempt. Call it last, so that it sees a purge during the search. */
  async checkPurges(mayHaveTaken: (step: PurgeSummary) => boolean): Promise<void> {
    let offset = (await this.reader.row(ERASURE, this.caller, NEVER_LOCKED))?.lastStepAt ?? -1;
    for (let steps = 0; offset >= 0; steps++) {
      const step = await this.purges.at(offset);
      if (!step || !this.includes(step)) return;
      if (mayHaveTaken(step)) throw outcomeUnknown("its record has been purged since");
      if (steps === PURGE_STEPS_MAX) throw outcomeUnknown("too much has been purged since");
      offset = step.previous;
    }
  }
}

/** Sends a command. If it is a repeat of stated age, `find` first looks for the answer that it had. */
export function sendOnce<Write extends Command & Repeatable>(
  partition: PartitionClient,
  command: Write,
  { request_age_ms }: Retry,
  caller: Caller,
  find: (search: RetrySearch, command: Write) => Promise<Outcome | undefined>,
  send: (command: Write) => Promise<Outcome> = (write) => partition.dispatcher.send(write, caller),
): Promise<Outcome> {
  if (request_age_ms === undefined || !command.request) return send(command);
  const searchAndSend = async (): Promise<Outcome> => {
    for (let searches = 0; searches < SEARCHES_MAX; searches++) {
      const search = await RetrySearch.begin(partition, request_age_ms, caller);
      const outcome = (await find(search, command)) ?? (await send({ ...command, searchedTo: search.end }));
      if (outcome.kind !== "search_again") return outcome;
    }
    throw outcomeUnknown("its record changes faster than it can be searched");
  };
  return searchAndSend();
}
