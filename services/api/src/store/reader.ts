import { messageOf, pause } from "@statekeel/base";
import type { ReadOptions } from "@statekeel/log";
import { type Partition, recordAt, recordIn } from "@statekeel/log";
import type { Edits, Projector } from "@statekeel/projector";
import type { Shard } from "@statekeel/schemas";
import { CLOCK, decodeRow, IMPORT, type LogRecord, type RowKey } from "@statekeel/schemas";
import { type Range, reachOf, type View } from "@statekeel/views";
import { Caller, type Wait } from "./caller.ts";
import type { Stretch } from "./living.ts";
import { Rounds } from "./rounds.ts";

const RETRY_MS = 50;
const NO_EDITS: readonly Edits[] = [];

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
    this.#barriers = new Rounds((keys) => Promise.all([partition.end(), get([IMPORT, ...keys])]));
    this.#lookups = new Rounds(get);
    this.#scans = new Rounds(async (ranges) => {
      const { stamp, values } = await view.scan(ranges);
      return { reach: reachOf(stamp, store), values };
    });
  }

  get shard(): Shard {
    return this.partition.shard;
  }

  /** The barrier alone, for a read of several steps. */
  end(caller: Caller): Promise<number> {
    return this.#behindBarrier(CLOCK, caller, (end) => end);
  }

  /** One row, behind a barrier of its own. */
  row<Row>(key: RowKey<Row>, caller: Caller): Promise<Row | null> {
    return this.#behindBarrier(key, caller, (_end, row) => row);
  }

  #behindBarrier<Row, T>(key: RowKey<Row>, caller: Caller, pick: (end: number, row: Row | null) => T): Promise<T> {
    return this.#patiently(caller, async (wait) => {
      const { answer, start } = this.#barriers.join([key]);
      const [end, { reach, values }] = await answer;
      let [fence, value] = [values[0], values[start + 1]];
      let edits: readonly Edits[] | undefined;
      if (reach >= end) edits = NO_EDITS;
      edits ??= this.projector.editsBetween(this.shard, reach, end);
      if (!edits) {
        await this.projector.catchUp(this.shard, end, 0);
        [fence, value] = await this.#reaching(end, wait, () => partOf(this.#lookups, [IMPORT, key]));
      }
      caller.importing ??= rowAfter(edits ?? NO_EDITS, IMPORT, fence)?.job ?? null;
      return pick(end, rowAfter(edits ?? NO_EDITS, key, value));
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
    await this.rows([CLOCK], await this.end(caller), caller);
  }

  /** The valid records from `from` on, dead or not. Below `knownEnd` it waits until there are some. */
  stretch(from: number, options: ReadOptions, knownEnd = 0): Promise<Stretch> {
    return this.#patiently(new Caller(), async () => {
      const { entries, next, end } = await this.partition.read(from, options);
      if (next === from && from < knownEnd)
        throw new Error(`${this.shard.name} has nothing to read at offset ${from} yet`);
      const records: Stretch["records"] = [];
      for (const entry of entries) {
        const record = recordIn(this.partition, entry);
        if (record) records.push({ record, bytes: entry.value as Buffer });
      }
      return { records, next, end, gaps: entries.length < next - from };
    });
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
    const persist = (wait: Wait): Promise<T> =>
      attempt(wait).catch(async (error) => {
        if (wait.over) throw error;
        wait.cause = messageOf(error);
        await pause(RETRY_MS);
        return persist(wait);
      });
    return caller.hold(persist);
  }
}
