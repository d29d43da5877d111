import { readdirSync, readFileSync } from "node:fs";

/** Real prose: the paragraphs of the manual, which are longer together than any compressor's window here. */
const DOCS = new URL("../docs/", import.meta.url);
const TEXT = readdirSync(DOCS)
  .filter((name) => name.endsWith(".md"))
  .flatMap((name) =>
    readFileSync(new URL(name, DOCS), "utf8")
      .replace(/```.*?```/gs, "")
      .split("\n"),
  )
  .filter((line) => /^(- )?[A-Z]/.test(line))
  .join(" ")
  .replace(/[^ -~]/g, "-");

let at = 0;

/** The next passage of this many bytes. */
export function passage(bytes: number): string {
  if (at + bytes > TEXT.length) at = 0;
  at += bytes;
  return TEXT.slice(at - bytes, at);
}
