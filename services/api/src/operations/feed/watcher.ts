import type { ServerResponse } from "node:http";
import { Condition } from "@statekeel/base";
import { Reservation, type Share } from "@statekeel/http";
import { type Header, KIB, type LogRecord, MIB } from "@statekeel/schemas";
import type { PartitionReader } from "../../store/partition-reader.ts";
import { isLayered, wholeRecord } from "../../store/payloads.ts";
import type { Store } from "../../store/store.ts";
import { advance, formatCursor, type ResumePoint } from "./cursor.ts";
import { eventData } from "./event.ts";
import type { WatchFilter } from "./filter.ts";
import type { Listener, Tail } from "./tail.ts";

/** With this much unsent, a watcher leaves the shared reader, and later catches up by itself. */
const UNSENT_BYTES_MAX = MIB;
const CATCH_UP = { bytes: 256 * KIB, waitMs: 0 };
/** A watcher that takes nothing for this long is cut off. */
const STALL_MS = 10_000;

export interface Watch {
  store: Store;
  tails: readonly Tail[];
  filter: WatchFilter;
  /** Bounds what watchers hold in memory while they catch up. */
  share: Share;
  isAllowed(): boolean;
}

/** One response of the feed. In each partition it either listens to the tail or reads towards it, never both. */
export class Watcher implements Listener {
  readonly filter: WatchFilter;
  readonly #listening: boolean[];
  readonly #drained = new Condition();
  #text = "";
  #ended = false;
  #stall = { unsent: 0, since: 0 };

  constructor(
    private readonly watch: Watch,
    private readonly response: ServerResponse,
    /** In each partition, every change below this has been sent. */
    private readonly resumePoints: ResumePoint[],
    ends: readonly number[],
  ) {
    this.filter = watch.filter;
    this.#listening = resumePoints.map(() => false);
    response.on("drain", () => this.#drained.notifyAll());
    this.beat();
    for (const [partition, resumePoint] of resumePoints.entries())
      void this.#follow(partition, resumePoint.offset === ends[partition]);
  }

  offer(partition: number, record: LogRecord, data: () => string | Buffer): boolean {
    const { offset, epoch } = record.header;
    // The cursor came from a replica whose reader was ahead of this one.
    if (offset < (this.resumePoints[partition] as ResumePoint).offset) return true;
    if (this.response.writableLength + this.#text.length < UNSENT_BYTES_MAX) {
      this.#send(partition, record.header, data());
      return true;
    }
    this.resumePoints[partition] = { offset, epoch };
    this.#listening[partition] = false;
    queueMicrotask(() => void this.#follow(partition, false));
    return false;
  }

  /** Moves the client's cursor past the changes that it does not want, and shows that the stream is alive. */
  beat(): void {
    if (this.response.writableLength === 0) this.#write(`: heartbeat\nid: ${this.#cursor()}\n\n`);
  }

  /** Ends the watch if its token is gone, or if its client has stopped reading. */
  check(): void {
    // What the kernel has yet to take of the write in progress.
    const unsent =
      this.response.writableLength &&
      ((this.response.socket as { _handle?: { writeQueueSize: number } } | null)?._handle?.writeQueueSize ?? 1);
    if (unsent === 0 || unsent !== this.#stall.unsent) this.#stall = { unsent, since: performance.now() };
    if (performance.now() - this.#stall.since > STALL_MS || (unsent > 0 && !this.watch.isAllowed()))
      this.response.destroy();
    else if (!this.watch.isAllowed()) this.end();
  }

  end(): void {
    if (this.#ended) return;
    this.#ended = true;
    for (const tail of this.watch.tails) tail.leave(this);
    this.#drained.notifyAll();
    this.response.end(this.#text);
  }

  async #follow(partition: number, startsAtEnd: boolean): Promise<void> {
    const tail = this.watch.tails[partition] as Tail;
    try {
      for (let atEnd = startsAtEnd; !this.#ended; ) {
        if (this.response.writableNeedDrain) {
          await this.#drained.wait(STALL_MS);
          atEnd = false;
        } else if (tail.join(this, this.resumePoints[partition] as ResumePoint, atEnd)) {
          this.#listening[partition] = true;
          return;
        } else {
          atEnd = await this.#catchUp(partition, tail.reader);
        }
      }
    } catch {
      // A back end is away. The client comes back with its cursor.
      this.end();
    }
  }

  /** Sends one fetch, and says whether that reached the end. */
  async #catchUp(partition: number, reader: PartitionReader): Promise<boolean> {
    const reservation = new Reservation(this.watch.share, this.response);
    try {
      await reservation.reserve(UNSENT_BYTES_MAX);
      const from = this.resumePoints[partition] as ResumePoint;
      const { records, next, end } = await reader.fetch(from.offset, CATCH_UP);
      const wanted = records.filter((record) => this.filter.wants(record));
      if (wanted.length > 0) {
        const { isPurged, corrections } = await reader.purgeTest(wanted);
        for (const record of wanted.filter((one) => !isPurged(one))) {
          // A few bytes of deltas may stand for many whole versions.
          while (this.response.writableLength > UNSENT_BYTES_MAX && !this.#ended)
            await this.#drained.wait(STALL_MS);
          if (this.#ended) return false;
          const shown = this.filter.payloads && isLayered(record) ? await wholeRecord(reader, record) : record;
          if (shown)
            this.#send(partition, record.header, eventData(this.watch.store, shown, corrections, this.filter));
          if (this.#text.length > UNSENT_BYTES_MAX) this.#flush();
        }
      }
      this.resumePoints[partition] = advance(from, records, next);
      this.#flush();
      return next >= end;
    } finally {
      reservation.close();
    }
  }

  #send(partition: number, { offset, epoch }: Header, data: string | Buffer): void {
    if (!this.watch.isAllowed()) this.end();
    if (this.#ended) return;
    this.resumePoints[partition] = { offset: offset + 1, epoch };
    this.#write(`id: ${this.#cursor()}\ndata: ${typeof data === "string" ? `${data}\n\n` : ""}`);
    if (typeof data === "string") return;
    this.#flush();
    this.response.write(data);
    this.#write("\n\n");
  }

  #cursor(): string {
    const { store, tails } = this.watch;
    const resumePoints = this.resumePoints.map((own, at) => {
      const shared = this.#listening[at] ? tails[at]?.resumePoint : undefined;
      return shared && shared.offset > own.offset ? shared : own;
    });
    return formatCursor(store.identity, this.filter.stream, resumePoints);
  }

  /** The events of one turn go out together. */
  #write(text: string): void {
    if (this.#text === "") process.nextTick(() => this.#flush());
    this.#text += text;
  }

  #flush(): void {
    if (this.#text !== "" && !this.#ended) this.response.write(this.#text);
    this.#text = "";
  }
}
