import { messageOf, pause, type Runtime } from "@statekeel/base";
import { type FetchedRecords, type Partition, type ReadOptions, readRecords, recordAt } from "@statekeel/log";
import {
  CLOCK,
  CLOCK_HISTORY,
  decodeRow,
  type Edits,
  ERASURE,
  IMPORT,
  type LayerPlace,
  NOTHING_TO_ERASE,
  type RowKey,
} from "@statekeel/machine";
import { type LayerReader, purgeTestFor, queryAtLeast, type ViewAccess } from "@statekeel/projection";
import { type Correction, type LogRecord, type PartitionId, Problem } from "@statekeel/schemas";
import { type Range, readableOffset, type Watermarked } from "@statekeel/views";
import { Caller } from "./caller.ts";
import type { Wait } from "./deadline.ts";
import { importUnderWay, type LockTest, NEVER_LOCKED } from "./import-lock.ts";
import { QueryBatcher } from "./query-batcher.ts";

const RETRY_MS = 50;
const NO_EDITS: readonly Edits[] = [];

async function partOf<Key, Value>(
  batcher: QueryBatcher<Key, Watermarked<Value>>,
  keys: readonly Key[],
): Promise<Watermarked<Value>> {
  const { answer, start } = batcher.join(keys);
  const { watermark, values } = await answer;
  return { watermark, values: values.slice(start, start + keys.length) };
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
export class PartitionReader {
  /** Asks for the end and the rows at once. */
  readonly #barriers: QueryBatcher<string, { end: number; reached: number; values: (Buffer | null)[] }>;
  readonly #lookups: QueryBatcher<string, Watermarked<Buffer | null>>;
  readonly #scans: QueryBatcher<Range, Watermarked<string[] | number>>;

  constructor(
    private readonly partition: Partition,
    private readonly access: ViewAccess,
    readonly runtime: Runtime,
    readonly layers: LayerReader,
  ) {
    const { view, storeId } = access;
    this.#barriers = new QueryBatcher(async (keys) => {
      const [end, { watermark, values }] = await Promise.all([partition.end(), view.get([IMPORT, ...keys])]);
      return { end, reached: readableOffset(watermark, storeId), values };
    }, runtime);
    this.#lookups = new QueryBatcher((keys) => view.get(keys), runtime);
    this.#scans = new QueryBatcher((ranges) => view.scan(ranges), runtime);
  }

  get partitionId(): PartitionId {
    return this.partition.id;
  }

  /** For work that the store does for itself. */
  ownCaller(): Caller {
    return new Caller(undefined, undefined, this.runtime);
  }

  /** The barrier alone, for a read of several steps. */
  async end(caller: Caller, isLocked: LockTest): Promise<number> {
    return (await this.barrier(CLOCK, caller, isLocked)).end;
  }

  /** One row, behind a barrier of its own. */
  async row<Row>(key: RowKey<Row>, caller: Caller, isLocked: LockTest<Row>): Promise<Row | null> {
    return (await this.barrier(key, caller, isLocked)).row;
  }

  barrier<Row>(
    key: RowKey<Row>,
    caller: Caller,
    isLocked: LockTest<Row>,
  ): Promise<{ end: number; row: Row | null }> {
    return this.#retrying(caller, async (wait) => {
      const { answer, start } = this.#barriers.join([key]);
      const { end, reached, values } = await answer;
      let [importing, value] = [values[0], values[start + 1]];
      let edits: readonly Edits[] | undefined;
      if (reached >= end) edits = NO_EDITS;
      edits ??= this.access.projector.editsBetween(this.partitionId, reached, end);
      if (!edits) {
        await this.access.projector.catchUp(this.partitionId, end, 0);
        [importing, value] = await this.#query(this.#lookups, [IMPORT, key], end, wait);
      }
      const [job, row] = [
        rowAfter(edits ?? NO_EDITS, IMPORT, importing)?.job,
        rowAfter(edits ?? NO_EDITS, key, value),
      ];
      if (job && isLocked(job, row)) throw importUnderWay();
      return { end, row };
    });
  }

  /** Rows from one state of a view that has reached `end`. */
  async rows<Row>(keys: readonly RowKey<Row>[], end: number, caller: Caller): Promise<(Row | null)[]> {
    if (keys.length === 0) return [];
    const values = await this.#retrying(caller, (wait) => this.#query(this.#lookups, keys, end, wait));
    return keys.map((key, index) => decodeRow(key, values[index]));
  }

  scan(ranges: readonly Range[], end: number, caller: Caller): Promise<(string[] | number)[]> {
    return this.#retrying(caller, (wait) => this.#query(this.#scans, ranges, end, wait));
  }

  /** Resolves when the view holds everything acknowledged so far. */
  async caughtUp(caller: Caller): Promise<void> {
    await this.rows([CLOCK], await this.end(caller, NEVER_LOCKED), caller);
  }

  /** The valid records from `from` on, purged or not. Below `knownEnd` it waits until there are some. */
  fetch(from: number, options: ReadOptions, knownEnd = 0): Promise<FetchedRecords> {
    return this.#retrying(this.ownCaller(), async () => {
      const fetched = await readRecords(this.partition, from, options);
      if (fetched.next === from && from < knownEnd)
        throw new Error(`${this.partitionId.name} has nothing to read at offset ${from} yet`);
      return fetched;
    });
  }

  /** `purgeTestFor`, by a view that holds every purge which has returned. */
  async purgeTest(
    records: readonly LogRecord[],
  ): Promise<Awaited<ReturnType<typeof purgeTestFor>> & { corrections: Correction[] }> {
    const caller = this.ownCaller();
    const [erasure, corrections] = await Promise.all([
      this.row(ERASURE, caller, NEVER_LOCKED),
      this.corrections(caller),
    ]);
    const { lastPurgeAt } = erasure ?? NOTHING_TO_ERASE;
    return {
      ...(await purgeTestFor(records, lastPurgeAt, (keys) => this.rows(keys, lastPurgeAt + 1, caller))),
      corrections,
    };
  }

  /** For `correctedTime`, through which every time of the store's own must go before it is shown or compared. */
  async corrections(caller: Caller): Promise<Correction[]> {
    return (await this.row(CLOCK_HISTORY, caller, NEVER_LOCKED))?.corrections ?? [];
  }

  /** Null if the log has no valid record there. */
  record(offset: number, caller: Caller): Promise<LogRecord | null> {
    return this.#retrying(caller, () => recordAt(this.partition, offset));
  }

  /** A version's bytes. Undefined if the log lacks one of its layers. */
  async assemble(places: readonly LayerPlace[], size: number, caller: Caller): Promise<Buffer | undefined> {
    const kept = this.layers.peekAssembled(places.at(-1) as LayerPlace);
    return kept ?? this.#retrying(caller, () => this.layers.assemble(places, size));
  }

  #query<Key, Value>(
    batcher: QueryBatcher<Key, Watermarked<Value>>,
    keys: readonly Key[],
    end: number,
    wait: Wait,
  ): Promise<Value[]> {
    return queryAtLeast(
      this.access,
      end,
      keys,
      (some) => partOf(batcher, some),
      (offset) => {
        wait.cause = `the view of ${this.partitionId.name} is at offset ${offset} of ${end}`;
        if (wait.over) throw new Error(wait.cause);
      },
    );
  }

  #retrying<T>(caller: Caller, attempt: (wait: Wait) => Promise<T>): Promise<T> {
    const persist = (wait: Wait): Promise<T> =>
      attempt(wait).catch(async (error) => {
        if (wait.over || error instanceof Problem) throw error;
        wait.cause = messageOf(error);
        await pause(RETRY_MS, undefined, this.runtime);
        return persist(wait);
      });
    return caller.deadline.run(persist);
  }
}
