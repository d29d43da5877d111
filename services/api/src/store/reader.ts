import { messageOf, pause } from "@statekeel/base";
import { type Partition, recordAt } from "@statekeel/log";
import type { Edits, Projector } from "@statekeel/projector";
import { CLOCK, decodeRow, type LogRecord, type RowKey } from "@statekeel/schemas";
import { type Range, reachOf, type View } from "@statekeel/views";
import type { Caller, Wait } from "./caller.ts";
import { Rounds } from "./rounds.ts";

const RETRY_MS = 50;

interface Answer<T> {
  reach: number;
  values: T[];
}

async function partOf<Key, Value>(
  rounds: Rounds<Key, Answer<Value>>,
  keys: readonly Key[],
): Promise<Answer<Value>> {
  const { answer, start } = rounds.join(keys);
  const { reach, values } = await answer;
  return { reach, values: values.slice(start, start + keys.length) };
}

function rowAfter<Row>(edits: readonly Edits[], key: RowKey<Row>, before: Buffer | null | undefined): Row | null {
  for (const edit of edits) {
    const row = edit.after(key);
    if (row !== undefined) return row;
  }
  return decodeRow(key, before);
}

/**
 * Linearizable reads of one partition. The read barrier: learn the log's end after the request
 * arrived, and answer only from a view that has reached it. An empty or stale view means waiting.
 */
export class Reader {
  /** Asks for the end and the rows at once. */
  readonly #barriers: Rounds<string, [number, Answer<Buffer | null>]>;
  readonly #lookups: Rounds<string, Answer<Buffer | null>>;
  readonly #scans: Rounds<Range, Answer<string[] | number>>;

  constructor(
    private readonly partition: Partition,
    view: View,
    store: string,
    private readonly projector: Projector,
  ) {
    const get = async (keys: string[]): Promise<Answer<Buffer | null>> => {
      const { stamp, values } = await view.get(keys);
      return { reach: reachOf(stamp, store), values };
    };
    this.#barriers = new Rounds((keys) => Promise.all([partition.end(), get(keys)]));
    this.#lookups = new Rounds(get);
    this.#scans = new Rounds(async (ranges) => {
      const { stamp, values } = await view.scan(ranges);
      return { reach: reachOf(stamp, store), values };
    });
  }

  /** The barrier alone, for a read of several steps. */
  end(caller: Caller): Promise<number> {
    return this.#patiently(caller, async () => (await this.#barriers.join([]).answer)[0]);
  }

  /** One row, behind a barrier of its own. */
  row<Row>(key: RowKey<Row>, caller: Caller): Promise<Row | null> {
    return this.#patiently(caller, async (wait) => {
      const { answer, start } = this.#barriers.join([key]);
      const [end, { reach, values }] = await answer;
      if (reach >= end) return decodeRow(key, values[start]);
      const edits = this.projector.editsBetween(this.partition.shard, reach, end);
      if (edits) return rowAfter(edits, key, values[start]);
      await this.projector.catchUp(this.partition.shard, end, 0);
      return decodeRow(key, (await this.#reaching(end, wait, () => partOf(this.#lookups, [key])))[0]);
    });
  }

  /** Rows from one state of a view that has reached `end`. */
  async rows<Row>(keys: readonly RowKey<Row>[], end: number, caller: Caller): Promise<(Row | null)[]> {
    if (keys.length === 0) return [];
    const values = await this.#patiently(caller, (wait) =>
      this.#reaching(end, wait, () => partOf(this.#lookups, keys)),
    );
    return keys.map((key, index) => decodeRow(key, values[index]));
  }

  scan(ranges: readonly Range[], end: number, caller: Caller): Promise<(string[] | number)[]> {
    return this.#patiently(caller, (wait) => this.#reaching(end, wait, () => partOf(this.#scans, ranges)));
  }

  /** Resolves when the view holds everything acknowledged so far. */
  async caughtUp(caller: Caller): Promise<void> {
    await this.row(CLOCK, caller);
  }

  /** Null if the log has no valid record there. */
  record(offset: number, caller: Caller): Promise<LogRecord | null> {
    return this.#patiently(caller, () => recordAt(this.partition, offset));
  }

  async #reaching<T>(end: number, wait: Wait, query: () => Promise<Answer<T>>): Promise<T[]> {
    for (let attempt = 1; !wait.over; attempt++) {
      const { reach, values } = await query();
      if (reach >= end) return values;
      wait.cause = `the view of ${this.partition.shard.name} is at offset ${reach} of ${end}`;
      await this.projector.catchUp(this.partition.shard, end, attempt);
    }
    throw new Error(wait.cause);
  }

  #patiently<T>(caller: Caller, attempt: (wait: Wait) => Promise<T>): Promise<T> {
    return caller.hold(async (wait) => {
      for (;;) {
        try {
          return await attempt(wait);
        } catch (error) {
          if (wait.over) throw error;
          wait.cause = messageOf(error);
          await pause(RETRY_MS);
        }
      }
    });
  }
}
