import { getOrCreate } from "@statekeel/base";
import { BIGINT, type ChainVictim, compileAvro, encodeAvro, type Hole, type Link } from "@statekeel/schemas";
import { ID_LENGTH } from "../core/ids.ts";
import type { Cutoff } from "../core/kind.ts";
import { JUST_AFTER, type RowRange } from "../core/ranges.ts";
import { defineTable, type RowKey, recordSchema, sortable, type Table } from "../core/table.ts";
import { ageOf } from "../partition/clock.ts";

/**
 * A chain of events or calls is stored in chunks of 16 seqs, because Redis spends more on a row and
 * its index entries than on one record.
 */
export const CHUNK_SLOTS = 16;

/** Below this, arithmetic needs no `bigint`, which is several times slower. */
const SMALL = 2n ** 30n;

/** Seqs 1 to 16 are chunk 1. */
export function chunkOf(seq: bigint): string {
  return sortable(seq < SMALL ? (Number(seq) + 15) >> 4 : (seq + 15n) >> 4n);
}

export function slotOf(seq: bigint): number {
  return seq < SMALL ? (Number(seq) + 15) & 15 : Number((seq + 15n) & 15n);
}

export function seqAt(chunk: string, slot: number): bigint {
  return (BigInt(`0x${chunk.slice(1)}`) << 4n) - 15n + BigInt(slot);
}

export interface ChunkEntry {
  slot: number;
  offset: number;
  /** Records of this seq below this offset are purged. */
  since: number;
  /** Whether a repeat of its request id returns this call. */
  hasRequestKey: boolean;
  /** An event's recent requests. */
  requests: Buffer;
  ts: bigint;
  /** The store's time of the write, if `ts` is no time. Else 0. */
  time: number;
  /** The other fields. */
  body: Buffer;
}

export interface Chunk {
  /** By slot. */
  entries: ChunkEntry[];
  holes: Hole[];
}

export interface ChainSummary {
  count: number;
  /** The record with the highest seq, stored or purged. */
  head: Link | null;
}

export const NO_CHAIN: ChainSummary = { count: 0, head: null };
export const CHAIN_SUMMARY = recordSchema({ count: "long", head: ["null", "statekeel.Link"] });
export const LINKS = { type: "array", items: "statekeel.Link" };
export const HOLES = { type: "array", items: "statekeel.Hole" };

/** The chunks of one kind of chain. A chunk's id is its chain's id, and then its number. */
export interface ChainTable<Item> {
  chunks: Table<Chunk>;
  keyOf(id: string, seq: bigint): RowKey<Chunk>;
  pack(item: Item): Buffer;
  /** `subject` is the chain's task id or principal, which entries do not repeat. */
  unpack(subject: string, chunk: string, entry: ChunkEntry): Item;
}

/** A hex digest takes half the room as bytes. Hashes are kept as given, so any other text stays text. */
export const DIGEST = ["string", "bytes"];

const NOT_HEX = /[^\da-f]/;

/** `room` is 32 bytes, which the result may use. */
function packDigest(text: string, room: Buffer): string | Buffer {
  return text.length === 64 && !NOT_HEX.test(text) && room.write(text, "hex") ? room : text;
}

export function defineChain<Item extends { seq: bigint; ts: bigint }>(
  letter: string,
  subjectField: keyof Item,
  bodyFields: Partial<Record<keyof Item, unknown>>,
  indexEntries?: Table<Chunk>["indexEntries"],
): ChainTable<Item> {
  const entry = recordSchema({
    slot: "int",
    offset: "long",
    since: "long",
    hasRequestKey: "boolean",
    requests: "bytes",
    ts: BIGINT,
    time: "long",
    body: "bytes",
  });
  const weight = ({ entries }: Chunk): number =>
    entries.reduce((sum, { body, requests }) => sum + 200 + body.length + requests.length, 0);
  const fields = { entries: { type: "array", items: entry }, holes: HOLES };
  const chunks = defineTable<Chunk>(letter, fields, { listed: true, weight, indexEntries });
  const body = compileAvro(recordSchema(bodyFields));
  const digests = Object.entries(bodyFields).flatMap(([name, type]) => (type === DIGEST ? [name] : []));
  const rooms = digests.map((name) => ({ name, room: Buffer.alloc(32) }));
  return {
    chunks,
    keyOf: (id, seq) => chunks.key(id + chunkOf(seq)),
    pack(item) {
      const packed: Record<string, unknown> = { ...item };
      for (const { name, room } of rooms) packed[name] = packDigest(packed[name] as string, room);
      return Buffer.from(encodeAvro(body, packed));
    },
    unpack(subject, chunk, entry) {
      const item = {
        [subjectField]: subject,
        seq: seqAt(chunk, entry.slot),
        ts: entry.ts,
        ...body.fromBuffer(entry.body),
      };
      for (const name of digests) if (typeof item[name] !== "string") item[name] = item[name].toString("hex");
      return item;
    },
  };
}

export function entryAt(chunk: Chunk | null, seq: bigint): ChunkEntry | undefined {
  const slot = slotOf(seq);
  return chunk?.entries.find((entry) => entry.slot === slot);
}

/** For holes that each lie within one chunk, as those of events do. */
export function holesByChunk(holes: readonly Hole[]): Map<string, Hole[]> {
  const byChunk = new Map<string, Hole[]>();
  for (const hole of holes) getOrCreate(byChunk, chunkOf(hole.from), () => []).push(hole);
  return byChunk;
}

export function splitChunkId(chunkId: string): { id: string; chunk: string } {
  return { id: chunkId.slice(0, ID_LENGTH), chunk: chunkId.slice(ID_LENGTH) };
}

/** The seqs whose bits are set in `slots`. */
export function seqsIn({ chunk, slots }: Pick<ChainVictim, "chunk" | "slots">): bigint[] {
  return Array.from({ length: CHUNK_SLOTS }, (_, slot) => slot).flatMap((slot) =>
    slots & (1 << slot) ? [seqAt(chunk, slot)] : [],
  );
}

/** A chain's chunks, from the one that has the seq `first`. Their sort keys are their numbers. */
export function chunksOf(
  { chunks }: Pick<ChainTable<never>, "chunks">,
  id: string,
  first = 0n,
  reverse = false,
): RowRange<Chunk> {
  const bounds = reverse ? { to: chunkOf(first) + JUST_AFTER, reverse } : { from: chunkOf(first) };
  return { prefixes: [chunks.key(id)], ...bounds, rowKey: (number) => chunks.key(id + number) };
}

export function dueEntries(chunk: Chunk | null, { before, bound, corrections }: Cutoff): ChunkEntry[] {
  return (
    chunk?.entries.filter((entry) => entry.offset < bound && ageOf(entry.ts, entry, corrections) < before) ?? []
  );
}
