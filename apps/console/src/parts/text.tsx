import type { Integer } from "@statekeel/client/json";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useNow } from "../data/query.ts";

const SHOWN_CHARACTERS = 600;
const NAME_END_CHARACTERS = 60;

export const count = (value: Integer): string => value.toLocaleString("en");
export const counted = (value: Integer, noun: string): string => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export function bytes(size: Integer | null): string {
  if (size === null) return "–";
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, Number(size))) / 10));
  return power === 0 ? `${size} B` : `${(Number(size) / 1024 ** power).toFixed(1)} ${" KMGT"[power]}iB`;
}

/** What is invisible, or would turn the text around it, is spelt out. */
const visible = (text: string): string =>
  text.replace(/[\p{Cc}\p{Bidi_Control}\u200b\ufeff]/gu, (found) =>
    found === "\n" ? found : `\\u{${found.codePointAt(0)?.toString(16)}}`,
  );

/** A user's identifier. A long one loses its middle, and is whole in its tooltip. */
export function Name({ of }: { of: string }): JSX.Element {
  if (!of) return <span class="soft">–</span>;
  const isLong = of.length > 2 * NAME_END_CHARACTERS;
  const short = isLong ? `${of.slice(0, NAME_END_CHARACTERS)}…${of.slice(-NAME_END_CHARACTERS)}` : of;
  const text = visible(short)
    .replaceAll("\n", "\\n")
    .replace(/^ +| +$/g, (spaces) => "␣".repeat(spaces.length));
  return (
    <span class="text" title={isLong ? of : undefined}>
      {text}
    </span>
  );
}

/** A name that links to its own view. */
export function NameLink({ of, href }: { of: string; href: string }): JSX.Element {
  return (
    <a href={href}>
      <Name of={of} />
    </a>
  );
}

/** When something was written, and by whom if that is known. */
export function Byline({ time, by }: { time: string | Integer; by: string | undefined }): JSX.Element {
  return (
    <div class="soft">
      <Timestamp time={time} />
      {by && " by "}
      {by && <Name of={by} />}
    </div>
  );
}

/** A user's text of any length. */
export function Text({ of }: { of: string }): JSX.Element {
  const [shown, setShown] = useState(SHOWN_CHARACTERS);
  return (
    <span class="text">
      {visible(of.slice(0, shown))}
      {shown < of.length && (
        <button type="button" class="plain" onClick={() => setShown(shown * 10)}>
          … {count(of.length - shown)} more
        </button>
      )}
    </span>
  );
}

/** RFC 3339, or Unix seconds. Undefined for a record that gave no time, or one beyond the calendar. */
function dateOf(time: string | Integer): Date | undefined {
  const date = new Date(typeof time === "string" ? time : Number(time) * 1000);
  return date.getTime() > 0 ? date : undefined;
}

const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
] as const;

export function Ago({ time }: { time: string | Integer }): JSX.Element {
  const date = dateOf(time);
  useNow(1000);
  if (!date) return <span class="soft">–</span>;
  const seconds = (Date.now() - date.getTime()) / 1000;
  const [unit, size] = UNITS.find(([, length]) => Math.abs(seconds) >= 2 * length) ?? [];
  const span = size && `${count(Math.floor(Math.abs(seconds) / size))} ${unit}`;
  return (
    <time dateTime={date.toISOString()} title={date.toISOString()}>
      {span ? (seconds > 0 ? `${span} ago` : `in ${span}`) : "just now"}
    </time>
  );
}

/** In UTC, so that two people who share a link see the same. */
export function Timestamp({ time }: { time: string | Integer }): JSX.Element {
  const iso = dateOf(time)?.toISOString();
  return iso ? (
    <time dateTime={iso} title={iso}>
      {iso.replace("T", " ").replace(/\.\d+Z$/, " UTC")}
    </time>
  ) : (
    <span class="soft">–</span>
  );
}
