import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { getOrCreate, messageOf } from "@statekeel/base";
import { isUnder } from "@statekeel/machine";
import { Problem, parseEnvelope, scopeOf } from "@statekeel/schemas";

/**
 * agentd's own file store: one file for each key, with each segment percent-encoded, and `.json` after the last.
 * It drops empty segments, so `memory/https://example.com` cannot be told from its path. A key comes from
 * the envelope, and only its prefix, which no envelope holds, from the path.
 */

export interface Found {
  key: string;
  path: string;
  /** `<prefix>/<instance>`, if the envelope shows where that ends. */
  agent?: string;
}

const RECORD_NAME = /^(?:(?:[\w-]|%[\dA-F]{2})*[\\/]){3,}(?:[\w-]|%[\dA-F]{2})*\.json$/;

export function readRecord(path: string): { seq: bigint; tombstone: boolean; text: string } {
  try {
    const { members, bytes } = parseEnvelope(readFileSync(path));
    if (typeof members.seq !== "bigint") throw new Problem("bad_request", 'It has no "seq".');
    return { seq: members.seq, tombstone: members.state === null, text: bytes.toString() };
  } catch (error) {
    throw error instanceof Problem ? new Error(`It is not an envelope. ${error.detail}`) : error;
  }
}

const segmentsOf = (...texts: string[]): string[] => texts.flatMap((text) => text.split("/")).filter(Boolean);

/** What comes before the kind, less the instance if that is known. */
function leadIn(segments: string[], instance: string, kind: string, id: string): string {
  const [middle, whole] = [segmentsOf(instance, kind), segmentsOf(instance, kind, id)];
  const holds = (parts: string[], at: number): boolean =>
    at > 0 && parts.every((part, index) => segments[at + index] === part);
  // From the end if it can be, because the prefix may have the same words in it.
  const fromEnd = segments.length - whole.length;
  const at = holds(whole, fromEnd) ? fromEnd : segments.findIndex((_, index) => holds(middle, index));
  if (at < 0) throw new Error("Its path is not <prefix>/<instance>/<kind>/… for its envelope's instance and kind.");
  return segments.slice(0, at).join("/");
}

function identify(path: string, name: string): Found {
  const { instance, kind, id }: Record<string, unknown> = JSON.parse(readRecord(path).text);
  const segments = name.slice(0, -".json".length).split(/[\\/]/).map(decodeURIComponent);
  if (typeof kind !== "string" || typeof id !== "string") {
    if (RECORD_NAME.test(name)) return { key: segments.join("/"), path };
    throw new Error('Its envelope lacks "kind" or "id", and its path is not <prefix>/<instance>/<kind>/<id>.json.');
  }
  const named = typeof instance === "string" ? instance : "";
  const lead = leadIn(segmentsOf(...segments), named, kind, id);
  const agent = named ? `${lead}/${named}` : lead;
  return { key: `${agent}/${kind}/${id}`, path, agent };
}

function byAgent(records: Found[]): Map<string, Found[]> {
  // Every agent has a manifest, at <prefix>/<instance>/manifest/<id>, and its prefix may hold slashes.
  const named = records.flatMap(({ key, agent }) => agent ?? /^(.+?\/.+?)\/manifest\/[^/]+$/.exec(key)?.[1] ?? []);
  const known = [...new Set(named)].sort();
  const agents = new Map<string, Found[]>();
  for (const record of records) {
    const agent = record.agent ?? known.find((one) => isUnder(one, record.key)) ?? scopeOf(record.key);
    getOrCreate(agents, agent, () => []).push(record);
  }
  // An import needs its prefix empty, so an agent comes before any whose keys lie below its own.
  return new Map([...agents].sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** Each `.json` file is either a record of an agent, or named among the faults. */
export function readFolder(root: string): { agents: Map<string, Found[]>; faults: string[] } {
  const names = readdirSync(root, { recursive: true, encoding: "utf8" }).sort();
  const records = new Map<string, Found>();
  const faults: string[] = [];
  for (const name of names.filter((one) => /\.json$/i.test(one))) {
    const path = join(root, name);
    try {
      if (statSync(path).isDirectory()) continue;
      const found = identify(path, name);
      const rival = records.get(found.key);
      if (rival) throw new Error(`It has the same key as ${rival.path}.`);
      records.set(found.key, found);
    } catch (error) {
      faults.push(`${path}: ${messageOf(error)}`);
    }
  }
  return { agents: byAgent([...records.values()]), faults };
}
