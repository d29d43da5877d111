import type { Runtime } from "@statekeel/base";

/**
 * Gathers the keys of concurrent lookups into one query, with one query in flight. A lookup never
 * joins a query that has begun, so its answer is always learnt after it asked.
 */
export class QueryBatcher<Key, Answer> {
  #next: { keys: Key[]; answer: Promise<Answer> } | undefined;
  #previous: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly query: (keys: Key[]) => Promise<Answer>,
    private readonly runtime: Runtime,
  ) {}

  /** `start` is where these keys begin among those of the query. */
  join(keys: readonly Key[]): { answer: Promise<Answer>; start: number } {
    this.#next ??= this.#plan();
    const { keys: all, answer } = this.#next;
    const start = all.length;
    for (const key of keys) all.push(key);
    return { answer, start };
  }

  #plan(): { keys: Key[]; answer: Promise<Answer> } {
    const keys: Key[] = [];
    const answer = this.#previous
      // Let the requests that are already at the socket join.
      .then(() => new Promise<void>(this.runtime.defer))
      .then(() => {
        this.#next = undefined;
        return this.query(keys);
      });
    this.#previous = answer.catch(() => {});
    return { keys, answer };
  }
}
