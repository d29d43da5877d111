import { getOrCreate } from "@statekeel/base";

/**
 * Plain numbers, which OpenTelemetry reads when it collects. Its own instruments hash their labels on
 * every call, which costs several percent of a put.
 */

export class Cell {
  value = 0;

  add(amount = 1): void {
    this.value += amount;
  }
}

export class Buckets {
  readonly counts: number[];
  sum = 0;

  /** Each is the highest value of its bucket. One more bucket takes the rest. */
  constructor(readonly boundaries: number[]) {
    this.counts = Array.from({ length: boundaries.length + 1 }, () => 0);
  }

  record(value: number): void {
    let at = 0;
    while (value > (this.boundaries[at] ?? Number.POSITIVE_INFINITY)) at++;
    (this.counts[at] as number)++;
    this.sum += value;
  }
}

/** One metric, with a series for each combination of up to two labels. Their values must come from fixed lists. */
export class Family<Series extends Cell | Buckets> {
  readonly #series = new Map<string, Map<string, Series>>();

  constructor(
    readonly kind: "counter" | "gauge" | "histogram",
    readonly name: string,
    readonly description: string,
    private readonly labels: readonly string[],
    private readonly make: () => Series,
  ) {}

  of(first = "", second = ""): Series {
    return getOrCreate(getOrCreate(this.#series, first, newMap<Series>), second, this.make);
  }

  clear(): void {
    this.#series.clear();
  }

  *[Symbol.iterator](): Generator<[labels: Record<string, string>, series: Series]> {
    for (const [first, inner] of this.#series) {
      for (const [second, series] of inner) {
        yield [Object.fromEntries(this.labels.map((label, at) => [label, at === 0 ? first : second])), series];
      }
    }
  }
}

const newMap = <Series>(): Map<string, Series> => new Map();
