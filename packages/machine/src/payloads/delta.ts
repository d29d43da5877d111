import { FatalError } from "@statekeel/base";
import { BATCH_BYTES_MAX } from "@statekeel/schemas";

/**
 * A delta makes one version's bytes from another's, its base. It is a run of instructions, each an unsigned
 * varint that holds twice a length. If that is even, so many literal bytes follow. If it is odd, a second varint
 * says where in the base to copy them from. Part of the stored format.
 *
 * A delta holds no byte of its base but those that the new version has too, which erasure relies on.
 */

/** `length` bytes that are at `from` in the base, and at `to` in the target. */
export interface Match {
  from: number;
  to: number;
  length: number;
}

/** Enough for twice the largest envelope. */
const VARINT_BYTES_MAX = 4;

/** `matches` are in the target's order, and do not overlap there. */
export function encodeDelta(target: Buffer, matches: readonly Match[]): Buffer {
  const literalBytes = matches.reduce((rest, { length }) => rest - length, target.length);
  const delta = Buffer.allocUnsafe(literalBytes + (3 * matches.length + 1) * VARINT_BYTES_MAX);
  let [at, done] = [0, 0];
  const varint = (value: number): void => {
    let rest = value;
    for (; rest > 0x7f; rest >>>= 7) delta[at++] = (rest & 0x7f) | 0x80;
    delta[at++] = rest;
  };
  const literalUpTo = (end: number): void => {
    if (end === done) return;
    varint((end - done) * 2);
    at += target.copy(delta, at, done, end);
  };
  for (const { from, to, length } of matches) {
    literalUpTo(to);
    varint(length * 2 + 1);
    varint(from);
    done = to + length;
  }
  literalUpTo(target.length);
  return delta.subarray(0, at);
}

/** A layer's instructions. Each makes the bytes from its start up to the next one's. */
interface Instructions {
  /** One more than there are instructions: the last is the size of the result. */
  starts: number[];
  /** Where a literal is in the layer, or the complement of where a copy is in the base. */
  sources: number[];
}

const damaged = (): Error => new FatalError("A stored delta is damaged. Restore the log from a sound copy.");

function parse(delta: Buffer, baseSize: number): Instructions {
  const [starts, sources]: [number[], number[]] = [[0], []];
  let [at, size] = [0, 0];
  const varint = (): number => {
    let value = 0;
    for (let shift = 0; at < delta.length && shift < 7 * VARINT_BYTES_MAX; shift += 7) {
      const byte = delta[at++] as number;
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    throw damaged();
  };
  while (at < delta.length) {
    const head = varint();
    const [length, copies] = [head >> 1, (head & 1) === 1];
    const from = copies ? varint() : at;
    size += length;
    if (from + length > (copies ? baseSize : delta.length) || size > BATCH_BYTES_MAX) throw damaged();
    if (!copies) at += length;
    sources.push(copies ? ~from : from);
    starts.push(size);
  }
  return { starts, sources };
}

/** The last instruction that starts at or before `at`. */
function instructionAt(starts: readonly number[], at: number): number {
  let [low, high] = [0, starts.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if ((starts[middle] as number) <= at) low = middle;
    else high = middle;
  }
  return low;
}

/**
 * A version's bytes from its layers: a whole version, and then each delta on the one before. No version in between
 * is built, and nothing at all unless the result has the `size` expected.
 */
export function assemble(layers: readonly Buffer[], size?: number): Buffer {
  const whole = layers[0] as Buffer;
  const parsed: Instructions[] = [{ starts: [0, whole.length], sources: [0] }];
  const sizeSoFar = (): number => parsed.at(-1)?.starts.at(-1) as number;
  for (const delta of layers.slice(1)) parsed.push(parse(delta, sizeSoFar()));
  if (sizeSoFar() !== (size ?? sizeSoFar())) throw damaged();
  if (layers.length === 1) return whole;

  const result = Buffer.allocUnsafe(sizeSoFar());
  let filled = 0;
  const fill = (level: number, start: number, end: number): void => {
    const { starts, sources } = parsed[level] as Instructions;
    for (let index = instructionAt(starts, start), at = start; at < end; index++) {
      const source = sources[index] as number;
      const from = (source < 0 ? ~source : source) + at - (starts[index] as number);
      const length = Math.min(end, starts[index + 1] as number) - at;
      if (source < 0) fill(level - 1, from, from + length);
      else filled += (layers[level] as Buffer).copy(result, filled, from, from + length);
      at += length;
    }
  };
  fill(layers.length - 1, 0, result.length);
  return result;
}
