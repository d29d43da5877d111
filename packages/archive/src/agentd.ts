import { closeSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { counted, FatalError, messageOf } from "@statekeel/base";
import { EXPORT_FORMAT, EXPORT_VERSION } from "@statekeel/schemas";
import { type Found, readFolder, readRecord } from "./agentd-folder.ts";
import { ChecksumWriter } from "./checksums.ts";
import { EXPORT_LAYOUT } from "./export.ts";
import { type InputFile, spool } from "./input.ts";
import { openScratch } from "./scratch.ts";

/** Turns the agents in agentd's own file store into exports. */

function lineOf({ key, path }: Found): Record<string, unknown> {
  const { seq, tombstone, text } = readRecord(path);
  const time = statSync(path).mtime.toISOString();
  return { type: tombstone ? "tombstone" : "put", time, token: "", key, seq, state: text };
}

/** The same folder always gives the same bytes, so that an interrupted import can go on. */
function* blocksFor(prefix: string, records: Found[]): Generator<Buffer> {
  const writer = new ChecksumWriter();
  writer.add({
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
    writer.add(lineOf(record));
    yield* writer.full.splice(0);
  }
  writer.add(EXPORT_LAYOUT.closing(writer));
  writer.flush();
  yield* writer.full;
}

/** Makes an export of each agent in the folder, and has `use` take them once all are made. */
export async function withAgentdExports(
  root: string,
  use: (input: InputFile) => Promise<void>,
  report: (fault: string) => void,
): Promise<void> {
  const { agents, faults } = readFolder(root);
  for (const fault of faults) report(fault);
  // An agent that came in without one of its records could not be given it by a second import.
  if (faults.length > 0)
    throw new FatalError(
      `Nothing was imported, because of the ${counted(faults.length, "file")} above. Mend or move each.`,
    );
  if (agents.size === 0)
    throw new FatalError(`${root} holds no records of agentd. Name the folder in its store.file.path.`);

  const scratch = openScratch(tmpdir());
  const codes = new Map<string, string | undefined>();
  try {
    const inputs: InputFile[] = [];
    for (const [agent, own] of agents) inputs.push(await spool(agent, blocksFor(agent, own), scratch));
    // One agent that is already there must not keep the others out.
    for (const input of inputs) {
      await use(input).catch((error) => {
        report(`${input.name} failed: ${messageOf(error)}`);
        codes.set(input.name, error.code);
      });
    }
  } finally {
    closeSync(scratch);
  }
  if (codes.size === 0) return;
  const [code, ...others] = new Set(codes.values());
  const summary = `The import failed for ${codes.size} of ${counted(agents.size, "agent")}: ${[...codes.keys()].join(", ")}.`;
  throw Object.assign(new Error(summary), { code: others.length === 0 ? code : undefined });
}
