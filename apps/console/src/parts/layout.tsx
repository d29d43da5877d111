import type { ComponentChildren, JSX } from "preact";
import type { Query } from "../data/query.ts";

export type Tone = "neutral" | "busy" | "good" | "warn" | "bad";

export function Card({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <div class="soft">{aside}</div>
      </header>
      {children}
    </section>
  );
}

export function Note({ tone = "neutral", children }: { tone?: Tone; children: ComponentChildren }): JSX.Element {
  return <p class={`note ${tone}`}>{children}</p>;
}

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** A query's answer, or why there is none. */
export function Loaded<Data>({
  query,
  children,
}: {
  query: Query<Data>;
  children: (data: Data) => ComponentChildren;
}): ComponentChildren {
  const { data, error, reload } = query;
  if (error?.code === "forbidden") return <Note>{error.message}</Note>;
  if (error) {
    return (
      <p class="note bad" role="alert">
        {error.message}{" "}
        <button type="button" onClick={reload}>
          Try again
        </button>
      </p>
    );
  }
  return data === undefined ? (
    <p class="soft" aria-busy="true">
      Loading…
    </p>
  ) : (
    children(data)
  );
}

/** A heading that begins with # is that of a column of numbers. */
export function Table({
  label,
  columns,
  children,
}: {
  label: string;
  columns: string[];
  children: ComponentChildren;
}): JSX.Element {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: on a narrow screen it scrolls, and a keyboard must reach it
    <div class="scroll" tabIndex={0}>
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column} scope="col" class={column[0] === "#" ? "number" : undefined}>
                {column.replace("#", "")}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

/** Links to the first page and the next, where there are such. */
export function Pager({
  first,
  next,
  names = ["First page", "Next page"],
}: {
  first: string | undefined;
  next: string | undefined;
  names?: [string, string];
}): JSX.Element | null {
  if (!first && !next) return null;
  return (
    <div class="spread">
      <span>{first && <a href={first}>← {names[0]}</a>}</span>
      {next && <a href={next}>{names[1]} →</a>}
    </div>
  );
}
