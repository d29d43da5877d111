import { chunkOf, correctedTime, holesByChunk, idOf, publicSalt, sortable, timeText } from "@statekeel/machine";
import type { ChainKind, ChainTrace, OpeningNote, Purged } from "@statekeel/schemas";
import { ChainTrailer, type Line } from "./chain-trailer.ts";
import {
  entry,
  type PackedLink,
  type PackedSegment,
  packLink,
  packSegment,
  readEntry,
  recent,
  splitChain,
  unpackLink,
  unpackSegment,
} from "./entries.ts";
import type { Frame } from "./export-stream.ts";
import type { Selection } from "./selection.ts";
import { Sorter } from "./sorter.ts";

/** They sort in this order, and before a chain's chunks, whose places begin with a letter. */
const [NAME, DIGEST, SALT, FLOOR, TASK_PURGED, ENDED, IMPORTED_HOLES] = ["0", "1", "2", "3", "4", "5", "6"];

/**
 * Works out the lines that close an export: each chain's holes, and its head. An export of a part names
 * chains with the public salt, and tells only of those that are its principals'.
 */
export class ChainLines {
  readonly #sorter: Sorter;
  readonly #named = recent<true>();
  /** When a task whose owner is not on record was last purged. */
  #unlistedAt: number | undefined;

  constructor(
    folder: string,
    private readonly opening: OpeningNote,
    private readonly selection: Selection,
  ) {
    this.#sorter = new Sorter(folder);
    for (const [id, principal] of selection.owners) this.#name("calls", id, principal);
  }

  note({ record, partitionIndex }: Frame): void {
    const { offset } = record.header;
    const time = (): number => correctedTime(this.opening.corrections[partitionIndex] ?? [], record.header);
    if (record.type === "TaskVersion") {
      this.#name("events", record.id, record.task.task_id);
    } else if (record.type === "EventVersion" || record.type === "CallMade") {
      const [of, name, link] =
        "call" in record
          ? (["calls", record.call.principal, record.call] as const)
          : (["events", record.event.task_id, record.event] as const);
      this.#name(of, record.id, name);
      this.#inChunk(of, record.id, chunkOf(link.seq), offset, ...packLink(link));
    } else if (record.type === "Purged") {
      this.#notePurge(record);
      if (
        record.tasks.some(({ owner }) => !owner) ||
        record.chains.some(({ of, owner, slots }) => of === "events" && slots && !owner)
      )
        this.#unlisted(time());
    } else if (record.type === "ChainRestarted") {
      this.#add("calls", record.id, FLOOR + sortable(offset), offset);
      this.#add("calls", record.id, ENDED, ...record.ended.map(packLink));
    } else if (record.type === "ChainTrace") {
      if (record.salt && record.of === "events") this.#unlisted(time());
      // Every partition has a copy of an inherited chain.
      if (!record.salt || (this.selection.whole && partitionIndex % this.opening.partitions === 0))
        this.#noteTrace(record);
    }
  }

  *lines(): Generator<Line> {
    const { whole } = this.selection;
    const salt = publicSalt(this.opening);
    let closing: ChainTrailer | undefined;
    for (const line of this.#sorter.sorted()) {
      const { chain, place, fields } = readEntry<unknown[]>(line);
      if (closing?.chain !== chain) {
        yield* closing?.finish() ?? [];
        closing = new ChainTrailer(chain);
        if (whole) closing.id = splitChain(chain).id;
      }
      const [first, ...rest] = fields;
      switch (place[0]) {
        case NAME:
          closing.name = first as string;
          closing.id ??= idOf(salt, closing.name);
          break;
        case DIGEST:
          closing.id ??= first as string;
          break;
        case SALT:
          closing.salt = first as string;
          break;
        case FLOOR:
          closing.floor = first as number;
          break;
        case TASK_PURGED:
          closing.taskPurged = true;
          break;
        case ENDED:
          if (fields.length > closing.ended.length) closing.ended = (fields as PackedLink[]).map(unpackLink);
          break;
        case IMPORTED_HOLES:
          yield* closing.add(first as number, (rest[0] as PackedSegment[]).map(unpackSegment));
          break;
        default: {
          const [offset, ...fact] = rest as [number, PackedSegment[]] | [number, ...PackedLink];
          yield* closing.take(
            first as string,
            offset,
            fact.length === 1 ? fact[0].map(unpackSegment) : unpackLink(fact),
          );
        }
      }
    }
    yield* closing?.finish() ?? [];
    if (!whole && this.#unlistedAt !== undefined)
      yield { type: "unlisted_purges", time: timeText(this.#unlistedAt) };
  }

  #notePurge({ header: { offset }, tasks, chains }: Purged): void {
    const { whole, owners } = this.selection;
    for (const { id, owner, digest } of tasks) {
      this.#add("events", id, FLOOR + sortable(offset), offset);
      if (whole || !owner || owners.has(owner)) this.#add("events", id, TASK_PURGED);
      if (owners.has(owner)) this.#add("events", id, DIGEST, digest);
    }
    for (const { of, id, chunk, holes, owner, digest } of chains) {
      this.#inChunk(of, id, chunk, offset, holes.map(packSegment));
      if (owners.has(owner)) this.#add(of, id, DIGEST, digest);
    }
  }

  #noteTrace({ header: { offset }, of, id, salt, holes, ended, taskPurged }: ChainTrace): void {
    if (salt) this.#add(of, id, SALT, salt);
    if (taskPurged) this.#add(of, id, TASK_PURGED);
    if (ended.length > 0) this.#add(of, id, ENDED, ...ended.map(packLink));
    if (of === "calls") {
      this.#add(of, id, IMPORTED_HOLES + sortable(offset), offset, holes.map(packSegment));
      return;
    }
    for (const [chunk, some] of holesByChunk(holes)) this.#inChunk(of, id, chunk, offset, some.map(packSegment));
  }

  #unlisted(time: number): void {
    this.#unlistedAt = Math.max(time, this.#unlistedAt ?? time);
  }

  #name(of: ChainKind, id: string, name: string): void {
    this.#named(of + id, () => {
      this.#add(of, id, NAME, name);
      return true;
    });
  }

  #inChunk(of: ChainKind, id: string, chunk: string, offset: number, ...fact: unknown[]): void {
    this.#add(of, id, chunk + sortable(offset), chunk, offset, ...fact);
  }

  #add(...fields: Parameters<typeof entry>): void {
    this.#sorter.add(entry(...fields));
  }
}
