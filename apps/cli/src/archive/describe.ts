import type { Remote } from "@statekeel/archive/export-stream";
import { STANDARD } from "@statekeel/archive/standard-stream";
import type { Target } from "@statekeel/archive/target";
import { counted } from "@statekeel/base";
import { type Coverage, namesIn } from "@statekeel/machine";
import type { UserLineType } from "@statekeel/schemas";
import type { RemoteOptions } from "../remote/commands.ts";
import { openConnection } from "../remote/connect.ts";
import { Progress, printable } from "../terminal.ts";

/** What each line of users' data counts as. */
const NOUNS: Record<UserLineType, string> = {
  put: "version",
  tombstone: "version",
  delete: "version",
  task: "task version",
  event: "event",
  call: "call",
};

export function describeCounts(counts: Record<string, number>): string {
  const sums = new Map<string, number>();
  for (const [type, noun] of Object.entries(NOUNS)) sums.set(noun, (sums.get(noun) ?? 0) + (counts[type] ?? 0));
  return Array.from(sums, ([noun, sum]) => counted(sum, noun)).join(", ");
}

export function describeCoverage({ prefix, principal }: Coverage): string {
  const parts = [
    prefix !== null && `the keys under ${namesIn(prefix).join(", ")}`,
    principal !== null && `the principal${Array.isArray(principal) ? "s" : ""} ${namesIn(principal).join(", ")}`,
  ].filter(Boolean);
  return printable(parts.join(" and ") || "the whole store");
}

/** Tells the user, without mixing the message into the file. */
export function sayWritten({ path }: Target, lines: string[]): void {
  (path === STANDARD ? console.error : console.log)(lines.map(printable).join("\n"));
}

export const remoteOf = (options: RemoteOptions): Remote => ({
  connection: openConnection(options),
  progress: new Progress(),
});
