import type { ComponentChildren, ComponentProps, JSX } from "preact";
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

/** A line of text among a table's rows. */
export interface Annotation {
  tone: Tone;
  text: string;
}

/** Each heading, with its cell for a row. A heading that begins with # is that of a column of numbers. */
export type Columns<Row> = Record<string, (row: Row) => ComponentChildren>;

interface TableProps<Row> {
  label: string;
  rows: (Row | Annotation)[];
  keyOf(row: Row): string;
  columns: Columns<Row>;
}

export function Table<Row extends object>({ label, rows, keyOf, columns }: TableProps<Row>): JSX.Element {
  const headings = Object.keys(columns);
  const classOf = (heading: string): string | undefined => (heading[0] === "#" ? "number" : undefined);
  const cellsOf = (row: Row): JSX.Element[] =>
    headings.map((heading) => (
      <td key={heading} class={classOf(heading)}>
        {columns[heading]?.(row)}
      </td>
    ));
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: on a narrow screen it scrolls, and a keyboard must reach it
    <div class="scroll" tabIndex={0}>
      <table aria-label={label}>
        <thead>
          <tr>
            {headings.map((heading) => (
              <th key={heading} scope="col" class={classOf(heading)}>
                {heading.replace("#", "")}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) =>
            "tone" in row ? (
              <tr key={row.text}>
                <td class={`note ${row.tone}`} colSpan={headings.length}>
                  {row.text}
                </td>
              </tr>
            ) : (
              <tr key={keyOf(row)}>{cellsOf(row)}</tr>
            ),
          )}
        </tbody>
      </table>
    </div>
  );
}

interface PagerProps {
  /** The cursors of this page and the next. */
  cursor: string | undefined;
  next: string | undefined;
  link(cursor?: string): string;
  newestFirst?: boolean;
}

/** Links to the first page and the next, where there are such. */
export function Pager({ cursor, next, link, newestFirst }: PagerProps): JSX.Element | null {
  if (!cursor && !next) return null;
  return (
    <div class="spread">
      <span>{cursor && <a href={link()}>← {newestFirst ? "Newest" : "First page"}</a>}</span>
      {next && <a href={link(next)}>{newestFirst ? "Older" : "Next page"} →</a>}
    </div>
  );
}

/** A labelled input of a form. */
export function Field({ label, ...input }: { label: string } & ComponentProps<"input">): JSX.Element {
  return (
    <label class="wide">
      {label}
      <input autocomplete="off" {...input} />
    </label>
  );
}
