import type { Reservation } from "@statekeel/http";
import { ANSWER_BYTES_MAX, Problem } from "@statekeel/schemas";

/** Counts what one answer holds against its own limit, and against its token's share of memory. */
export class AnswerMemory {
  /** How much more the answer may hold. */
  room = ANSWER_BYTES_MAX;
  #fetching: Promise<unknown> | undefined;

  constructor(private readonly reservation: Reservation | undefined) {}

  /** Makes room in memory for a part of the answer. */
  reserve(bytes: number): Promise<void> | undefined {
    this.#checkRoom(bytes);
    this.room -= bytes;
    return this.reservation?.reserve(bytes);
  }

  /**
   * Fetches from the log, where a record's size shows only once it is in memory. So a caller's fetches
   * take turns, each with room for `bytesMax`, and keep room for what `keptBytes` says of the result.
   */
  fetch<T>(bytesMax: number, work: () => Promise<T>, keptBytes: (result: T) => number): Promise<T> {
    const fetched = Promise.resolve(this.#fetching).then(async () => {
      this.#checkRoom(1);
      await this.reservation?.reserve(bytesMax);
      const result = await work().finally(() => this.reservation?.release(bytesMax));
      await this.reserve(keptBytes(result));
      return result;
    });
    this.#fetching = fetched.catch(() => {});
    return fetched;
  }

  /** Builds a value of a known size, which stays in the answer. */
  async build<T>(size: number, work: () => Promise<T>): Promise<T> {
    await this.reserve(size);
    return work();
  }

  #checkRoom(bytes: number): void {
    if (bytes <= this.room) return;
    this.room = 0;
    throw new Problem("too_large", "The answer has no room for this beside the rest. Ask for less at a time.");
  }
}
