import type { JSX } from "preact";
import { useNow } from "../data/query.ts";
import { Card } from "../parts/layout.tsx";
import { count } from "../parts/text.tsx";

const SECONDS = 60;
const RECENT_SECONDS = 5;
const SERIES = { state: "State", tasks: "Tasks and events", calls: "Tool calls" } as const;
type Series = keyof typeof SERIES;
const NAMES = Object.keys(SERIES) as Series[];

/** Writes in each second, by when the feed told of them. */
export class WriteCounter {
  readonly #seconds = new Map<number, Record<Series, number>>();

  add(series: Series): void {
    const second = Math.floor(Date.now() / 1000);
    const counts = this.at(second);
    counts[series]++;
    if (!this.#seconds.has(second))
      for (const old of this.#seconds.keys()) if (old < second - SECONDS) this.#seconds.delete(old);
    this.#seconds.set(second, counts);
  }

  at(second: number): Record<Series, number> {
    return this.#seconds.get(second) ?? { state: 0, tasks: 0, calls: 0 };
  }
}

export function Activity({ counter }: { counter: WriteCounter }): JSX.Element {
  const now = Math.floor(useNow(1000) / 1000);
  const seconds = Array.from({ length: SECONDS }, (_, at) => counter.at(now - SECONDS + at));
  const peak = Math.max(...seconds.map(({ state, tasks, calls }) => state + tasks + calls));
  const top = Math.max(5, peak);
  const rateOf = (series: Series): string =>
    count(
      Math.round(
        (seconds.slice(-RECENT_SECONDS).reduce((sum, counts) => sum + counts[series], 0) / RECENT_SECONDS) * 10,
      ) / 10,
    );
  const legend = (
    <ul class="legend">
      {NAMES.map((series) => (
        <li key={series} class={`of-${series}`}>
          {SERIES[series]} {rateOf(series)}/s
        </li>
      ))}
    </ul>
  );
  return (
    <Card title="Writes" aside={legend}>
      <svg
        class="chart"
        viewBox={`0 0 ${SECONDS} ${top}`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`Writes in each second of the last minute. The most was ${peak}.`}
      >
        {seconds.flatMap((counts, at) => {
          let y = top;
          return NAMES.filter((series) => counts[series] > 0).map((series) => {
            y -= counts[series];
            return (
              <rect
                key={`${at} ${series}`}
                class={`of-${series}`}
                x={at + 0.12}
                width={0.76}
                y={y}
                height={counts[series]}
              />
            );
          });
        })}
      </svg>
      <div class="spread soft">
        <span>The last minute, while this page was open</span>
        <span>{peak > 0 ? `Peak ${count(peak)}/s` : "No writes yet"}</span>
      </div>
    </Card>
  );
}
