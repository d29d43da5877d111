import { KIB } from "@statekeel/schemas";
import type { Match } from "./delta.ts";

/** Finds what two versions have in common. The time goes by how much differs: equal runs pass at the speed of `memcmp`. */

/** A shorter copy takes as many bytes as it saves. */
const MATCH_MIN = 12;
/** Much that is new will be compressed, which deals better with short repeats, and leaves readers fewer pieces to join. */
const [MUCH_BYTES, MATCH_MIN_IN_MUCH] = [2 * KIB, 160];
const WORD_BYTES = 8;
/** How many places of the base one search indexes. A wider base is indexed more sparsely, and its gaps searched again. */
const PLACES_MAX = 2048;
const STRIDE_MIN = 4;
/** What is appended to a list tends to repeat the framing of the items before it. */
const CONTEXT_BYTES = 1536;
const BYTEWISE_MAX = 48;

/** How many bytes, at most `limit`, are equal from these places on; or with a `step` of -1, before them. */
function runLength(base: Buffer, from: number, target: Buffer, to: number, limit: number, step: 1 | -1): number {
  const back = step < 0 ? 1 : 0;
  let length = 0;
  const bytewise = (upTo: number): void => {
    while (length < upTo && base[from + length * step - back] === target[to + length * step - back]) length++;
  };
  bytewise(Math.min(limit, BYTEWISE_MAX));
  if (length < BYTEWISE_MAX) return length;
  for (let block = 256, growing = true; block >= BYTEWISE_MAX; ) {
    const start = step < 0 ? -length - block : length;
    const equal =
      length + block <= limit &&
      base.compare(target, to + start, to + start + block, from + start, from + start + block) === 0;
    if (equal) length += block;
    growing &&= equal;
    block = growing ? block * 4 : block >> 1;
  }
  bytewise(limit);
  return length;
}

const viewOf = (bytes: Buffer): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

function hashAt(words: DataView, at: number, shift: number): number {
  const first = Math.imul(words.getInt32(at, true), 0x9e3779b1);
  return Math.imul(first ^ (first >>> 15) ^ words.getInt32(at + 4, true), 0x85ebca6b) >>> shift;
}

/** One for each search that is under way within another. Making one takes longer than a small search. */
const tables: Int32Array[] = [];

type Range = [start: number, end: number];

/** The matches of a range of the target, as far as a range of the base leads to them. */
function search(base: Buffer, [low, high]: Range, target: Buffer, [start, end]: Range, depth = 0): Match[] {
  if (end - start < MATCH_MIN || high - low < MATCH_MIN) return [];
  const stride = Math.max(STRIDE_MIN, Math.ceil((high - low) / PLACES_MAX));
  const matchMin = Math.max(stride, end - start < MUCH_BYTES ? MATCH_MIN : MATCH_MIN_IN_MUCH);
  const shift = Math.clz32((high - low) / stride) - 1;
  tables[depth] ??= new Int32Array(4 * PLACES_MAX);
  const places = tables[depth].fill(0, 0, 2 ** (32 - shift));
  const [baseWords, targetWords] = [viewOf(base), viewOf(target)];
  for (let at = low; at + WORD_BYTES <= high; at += stride) places[hashAt(baseWords, at, shift)] = at;

  const matches: Match[] = [];
  let [done, baseDone] = [start, low];
  const searchGap = (from: number, to: number): void => {
    if (stride > STRIDE_MIN && from - baseDone < (high - low) / 2)
      for (const match of search(base, [baseDone, from], target, [done, to], depth + 1)) matches.push(match);
  };
  for (let at = start; at + WORD_BYTES <= end; at++) {
    const place = places[hashAt(targetWords, at, shift)] as number;
    if (baseWords.getInt32(place) !== targetWords.getInt32(at)) continue;
    const after = runLength(base, place, target, at, Math.min(base.length - place, end - at), 1);
    const before = runLength(base, place, target, at, Math.min(place, at - done), -1);
    // In a sparse search, a short match is framing that recurs, and would hide the true place.
    if (before + after < matchMin) {
      at += after >> 1;
      continue;
    }
    searchGap(place - before, at - before);
    matches.push({ from: place - before, to: at - before, length: before + after });
    [done, baseDone] = [at + after, place + after];
    at = done - 1;
  }
  searchGap(high, end);
  return matches;
}

const PROBE_BYTES = 24;

/** Whether the target has a sample of the base's inside. It spares unrelated values the search. */
function sharesSample(base: Buffer, target: Buffer): boolean {
  const samples = base.length < 16 * KIB ? 2 : 4;
  for (let sample = 1; sample <= samples; sample++) {
    const at = Math.floor(((base.length - PROBE_BYTES) * sample) / (samples + 1));
    if (target.includes(base.subarray(at, at + PROBE_BYTES))) return true;
  }
  return false;
}

/** Whether a few bytes at some quarter of the base are as far from the start or the end of the target. */
function isAligned(base: Buffer, target: Buffer): boolean {
  const isAt = (from: number, to: number): boolean =>
    base[from] === target[to] &&
    runLength(base, from, target, to, Math.min(WORD_BYTES, target.length - to), 1) === WORD_BYTES;
  for (let quarter = 1; quarter < 4; quarter++) {
    const at = ((base.length - WORD_BYTES) * quarter) >> 2;
    if (isAt(at, at) || isAt(at, at + target.length - base.length)) return true;
  }
  return false;
}

/**
 * What a delta can copy, in the target's order. Undefined if the two look unrelated. That takes next to no time
 * to tell, unless they are `expected` to be related.
 */
export function findMatches(base: Buffer, target: Buffer, expected = true): Match[] | undefined {
  if (base.length < PROBE_BYTES) return undefined;
  const aligned = isAligned(base, target);
  if (!aligned && !expected) return undefined;
  const shorter = Math.min(base.length, target.length);
  const head = runLength(base, 0, target, 0, shorter, 1);
  const tail = runLength(base, base.length, target, target.length, shorter - head, -1);
  if (!aligned && head + tail < target.length / 4 && !sharesSample(base, target)) return undefined;
  const inner = search(base, [Math.max(0, head - CONTEXT_BYTES), base.length - tail], target, [
    head,
    target.length - tail,
  ]);
  const ends = { from: base.length - tail, to: target.length - tail, length: tail };
  return [{ from: 0, to: 0, length: head }, ...inner, ends].filter(({ length }) => length > 0);
}
