import { compileAvro, encodeAvro, type Span, type SpanBounds, type StateVersion } from "@statekeel/schemas";

/**
 * A key's history is a tree whose nodes are its own records, and the frontier is that tree's right edge.
 *
 * It works like a counter in base 16. Each version adds a span of level 0. The 16th gathers the 15
 * before it into its own record and stands for all of them with a span of level 1; the 256th does
 * the same one level up. After 35 versions the frontier is [1-16] [17-32] 33 34 35. So a view holds a
 * few dozen spans at most, any version is a few fetches away, and one fetch lists 16 versions.
 *
 * A frontier is its spans' encodings end to end, oldest first, so that most versions only append.
 */
const FAN_OUT = 16;

const spanType = compileAvro("statekeel.Span");

export const EMPTY_FRONTIER: Buffer = Buffer.alloc(0);

function levelOf(ordinal: number): number {
  let level = 0;
  for (let rest = ordinal; rest % FAN_OUT === 0; rest /= FAN_OUT) level++;
  return level;
}

export function spansOf(frontier: Buffer): Span[] {
  const spans: Span[] = [];
  for (let at = 0; at < frontier.length; ) {
    const { value, offset } = spanType.decode(frontier, at);
    spans.push(value);
    at = offset;
  }
  return spans;
}

function keep(frontier: Buffer, test: (span: Span) => boolean): Buffer {
  const kept = spansOf(frontier).filter(test);
  return Buffer.concat(kept.map((span) => encodeAvro(spanType, span)));
}

export function boundsOf(span: Span): SpanBounds {
  return span.bounds ?? { seqMin: span.seq, seqMax: span.seq, offsetMin: span.offset, timeMin: span.time };
}

/** The spans that the version with this ordinal must carry in its record. */
export function spansToGather(frontier: Buffer, ordinal: number): Span[] {
  const level = levelOf(ordinal);
  return level === 0 ? [] : spansOf(frontier).filter((span) => span.level < level);
}

export function extendFrontier(frontier: Buffer, { header, change, seq, ordinal, earlier }: StateVersion): Buffer {
  const level = levelOf(ordinal);
  const { offset, time, token, epoch } = header;
  const span: Span = { level, offset, time, change, seq, token, bounds: null, epoch };
  if (level === 0) return Buffer.concat([frontier, encodeAvro(spanType, span)]);

  span.bounds = [...earlier, span].map(boundsOf).reduce((all, next) => ({
    offsetMin: all.offsetMin,
    timeMin: all.timeMin,
    seqMin: next.seqMin < all.seqMin ? next.seqMin : all.seqMin,
    seqMax: next.seqMax > all.seqMax ? next.seqMax : all.seqMax,
  }));
  return Buffer.concat([keep(frontier, (older) => older.level >= level), encodeAvro(spanType, span)]);
}

/** Drops the spans that lie wholly below `floor`. */
export function trimFrontier(frontier: Buffer, floor: number): Buffer {
  return keep(frontier, (span) => span.offset >= floor);
}

/** The offset of a key's version with this ordinal. `last` is that of the newest of `spans`. */
export async function offsetOfOrdinal(
  spans: readonly Span[],
  last: number,
  ordinal: number,
  fetch: (offset: number) => Promise<StateVersion>,
): Promise<number> {
  let newest = last;
  for (const { offset, level } of spans.toReversed()) {
    if (newest === ordinal) return offset;
    if (newest - FAN_OUT ** level < ordinal)
      return offsetOfOrdinal((await fetch(offset)).earlier, newest - 1, ordinal, fetch);
    newest -= FAN_OUT ** level;
  }
  throw new Error(`bug: a key's history has no version number ${ordinal}`);
}

/**
 * Yields versions from `floor` on, newest first. It opens, with one `fetch`, only the spans whose
 * bounds pass `mayHold`, and yields only the versions whose own bounds do.
 */
export async function* walkVersions(
  spans: readonly Span[],
  floor: number,
  mayHold: (bounds: SpanBounds) => boolean,
  fetch: (offset: number) => Promise<StateVersion>,
): AsyncGenerator<Span> {
  for (const span of spans.toReversed()) {
    if (span.offset < floor) return;
    if (!mayHold(boundsOf(span))) continue;
    const newest = { ...span, level: 0, bounds: null };
    if (mayHold(boundsOf(newest))) yield newest;
    if (span.level > 0) yield* walkVersions((await fetch(span.offset)).earlier, floor, mayHold, fetch);
  }
}
