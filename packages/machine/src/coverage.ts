import type { ChainKind, ExportLine } from "@statekeel/schemas";
import { type Coverage, coversAll, coversKey, coversPrincipal } from "./partition/import-job.ts";

const ofChain = (line: { of: ChainKind; name?: string | undefined }, cover: Coverage): boolean => {
  if (line.of === "events") return coversPrincipal(cover, null);
  return line.name === undefined ? coversAll(cover) : coversPrincipal(cover, line.name);
};
const ofKey = ({ key }: { key: string }, cover: Coverage): boolean => coversKey(cover, key);
const ofTask = ({ owner }: { owner?: string | undefined }, cover: Coverage): boolean =>
  coversPrincipal(cover, owner);
const always = (): boolean => true;

const IS_COVERED: {
  [Type in ExportLine["type"]]: (line: ExportLine & { type: Type }, cover: Coverage) => boolean;
} = {
  put: ofKey,
  tombstone: ofKey,
  delete: ofKey,
  task: ofTask,
  event: ofTask,
  call: ({ call }, cover) => coversPrincipal(cover, call.principal),
  purge: (_, cover) => coversAll(cover),
  gaps: ofChain,
  restarts: ofChain,
  header: always,
  purged_task: always,
  unlisted_purges: always,
  head: always,
  manifest: always,
};

/** Why a line cannot be in an export that says it covers this, if it cannot. */
export function coverageFault(line: ExportLine, cover: Coverage): string | undefined {
  const isCovered = IS_COVERED[line.type] as (line: ExportLine, cover: Coverage) => boolean;
  return isCovered(line, cover) ? undefined : "It is outside what the header says that the file covers.";
}
