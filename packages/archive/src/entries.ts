import { getOrCreate } from "@statekeel/base";
import { ID_LENGTH, type Segment } from "@statekeel/machine";
import type { ChainKind, Flaw, Link } from "@statekeel/schemas";

/** Facts about chains, as lines that sort by chain and then by `place`. */

const CHAIN_LENGTH = 1 + ID_LENGTH;

export function entry(of: ChainKind, id: string, place: string, ...fields: unknown[]): string {
  return `${of[0]}${id}${place}\t${JSON.stringify(fields)}`;
}

export function readEntry<Fields>(line: string): { chain: string; place: string; fields: Fields } {
  const tab = line.indexOf("\t");
  return {
    chain: line.slice(0, CHAIN_LENGTH),
    place: line.slice(CHAIN_LENGTH, tab),
    fields: JSON.parse(line.slice(tab + 1)),
  };
}

export function splitChain(chain: string): { of: ChainKind; id: string } {
  return { of: chain[0] === "e" ? "events" : "calls", id: chain.slice(1) };
}

export type PackedLink = [seq: string, hash: string];

export const packLink = ({ seq, hash }: Link): PackedLink => [String(seq), hash];
export const unpackLink = ([seq, hash]: PackedLink): Link => ({ seq: BigInt(seq), hash });

export type PackedSegment = [
  from: string,
  to: string,
  prev_hash: string,
  hash: string,
  flawSeq?: string,
  flawKind?: Flaw["kind"],
];

export function packSegment({ from, to, prev_hash, hash, flaw }: Segment): PackedSegment {
  const edges: PackedSegment = [String(from), String(to), prev_hash, hash];
  if (flaw) edges.push(String(flaw.seq), flaw.kind);
  return edges;
}

export function unpackSegment([from, to, prev_hash, hash, seq, kind]: PackedSegment): Segment {
  return {
    from: BigInt(from),
    to: BigInt(to),
    prev_hash,
    hash,
    flaw: kind ? { seq: BigInt(seq as string), kind } : null,
  };
}

/** Remembers the last few thousand results, which is enough for chains that are written in bursts. */
export function recent<Value>(): (key: string, make: () => Value) => Value {
  const values = new Map<string, Value>();
  return (key, make) => {
    if (values.size > 8192) values.clear();
    return getOrCreate(values, key, make);
  };
}
