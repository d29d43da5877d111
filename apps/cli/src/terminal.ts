import type { ProgressListener } from "@statekeel/archive/progress";

/** Columns that hold only numbers and sizes are aligned to the right. */
export function formatTable(header: string[], rows: string[][]): string {
  const all = [header, ...rows];
  const columns = header.map((_, column) => ({
    width: all.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
    numeric: rows.every((row) => /^([\d,.]+( \w?i?B)?|-)$/.test(row[column] ?? "")),
  }));
  const line = (row: string[]): string =>
    columns
      .map(({ width, numeric }, column) => (row[column] ?? "")[numeric ? "padStart" : "padEnd"](width))
      .join("  ");
  return all.map((row) => line(row).trimEnd()).join("\n");
}

export function formatBytes(size: number | bigint | null): string {
  if (size === null) return "-";
  const bytes = Number(size);
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${" KMGT"[power]}iB`;
}

/** Users' text, with whatever a terminal might act on spelt out. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu,
    (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );
}

const BAR_WIDTH = 30;
const REDRAW_MS = 100;

/** A bar on standard error, if that is a terminal. */
export class Progress implements ProgressListener {
  #drawnAt = 0;

  show(label: string, done: number, total: number): void {
    if (!process.stderr.isTTY || performance.now() - this.#drawnAt < REDRAW_MS) return;
    this.#drawnAt = performance.now();
    const share = Math.min(1, done / Math.max(1, total));
    const bar = "█".repeat(Math.round(share * BAR_WIDTH)).padEnd(BAR_WIDTH, "░");
    process.stderr.write(`\r${bar} ${Math.floor(share * 100)}% ${label}\x1b[K`);
  }

  clear(): void {
    if (process.stderr.isTTY) process.stderr.write("\r\x1b[K");
  }
}
