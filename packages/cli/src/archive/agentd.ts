import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { obtain, Refusal } from "@statekeel/base";
import { EXPORT_FORMAT, EXPORT_VERSION, isUnder, Problem, parseEnvelope, scopeOf } from "@statekeel/schemas";
import { EXPORT_LAYOUT } from "./export.ts";
import { Sealer, writeWhole } from "./sealed.ts";

/** agentd's own file store: one file for each key, with each segment percent-encoded, and `.json` after the last. */

interface Found {
  key: string;
  path: string;
}

function keysIn(root: string): Found[] {
  const names = readdirSync(root, { recursive: true, encoding: "utf8" }).sort();
  const records = names.filter((name) =>
    /^(?:(?:[\w-]|%[\dA-F]{2})*[\\/]){3,}(?:[\w-]|%[\dA-F]{2})*\.json$/.test(name),
  );
  return records.map((name) => ({
    key: name.slice(0, -5).split(/[\\/]/).map(decodeURIComponent).join("/"),
    path: join(root, name),
  }));
}

function lineOf({ key, path }: Found): Record<string, unknown> {
  try {
    const state = parseEnvelope(readFileSync(path));
    const { seq } = state.members;
    if (typeof seq !== "bigint") throw new Problem("bad_request", 'It has no "seq".');
    const type = state.members.state === null ? "tombstone" : "put";
    return { type, time: statSync(path).mtime.toISOString(), token: "", key, seq, state: state.bytes.toString() };
  } catch (error) {
    throw error instanceof Problem ? new Refusal(`${path} is not an envelope. ${error.detail}`) : error;
  }
}

/** The same folder always gives the same bytes, so that an interrupted import can go on. */
function* blocksFor(prefix: string, records: Found[]): Generator<Buffer> {
  const sealer = new Sealer();
  sealer.add({
    type: "header",
    format: EXPORT_FORMAT,
    version: EXPORT_VERSION,
    store: "agentd",
    salt: "",
    time: new Date(0).toISOString(),
    prefix,
    principal: null,
  });
  for (const record of records) {
    sealer.add(lineOf(record));
    yield* sealer.full.splice(0);
  }
  sealer.add(EXPORT_LAYOUT.closing(sealer));
  sealer.flush();
  yield* sealer.full;
}

/** Makes an export of each agent in the folder, and has `use` take them once all are made. */
export async function withAgentdExports(root: string, use: (file: string) => Promise<void>): Promise<void> {
  const records = keysIn(root);
  // Every agent has a manifest, at <prefix>/<instance>/manifest/<id>, and its prefix may hold slashes.
  const agents = [...new Set(records.flatMap(({ key }) => /^(.+?\/.+?)\/manifest\/[^/]+$/.exec(key)?.[1] ?? []))];
  const byAgent = new Map<string, Found[]>();
  for (const record of records)
    obtain(byAgent, agents.find((agent) => isUnder(agent, record.key)) ?? scopeOf(record.key), () => []).push(
      record,
    );
  if (byAgent.size === 0)
    throw new Refusal(`${root} holds no records of agentd. Name the folder in its store.file.path.`);

  const folder = mkdtempSync(join(tmpdir(), "statekeel-import-"));
  try {
    const files = Array.from(byAgent, ([prefix, own], at) => ({ prefix, own, file: join(folder, `${at}.ndjson`) }));
    for (const { prefix, own, file } of files) await writeWhole(file, blocksFor(prefix, own));
    const failures: unknown[] = [];
    // One agent that is already there must not keep the others out.
    for (const { file } of files) await use(file).catch((error) => failures.push(error));
    if (failures.length > 0) throw failures[0];
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
