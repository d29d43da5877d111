import { withAgentdExports } from "@statekeel/archive/agentd";
import type { Remote } from "@statekeel/archive/export-stream";
import { abandonImport, importExport } from "@statekeel/archive/import";
import { type InputFile, inputAt, rereadable } from "@statekeel/archive/input";
import { STANDARD } from "@statekeel/archive/standard-stream";
import { FatalError } from "@statekeel/base";
import type { RemoteOptions } from "../remote/commands.ts";
import { reserveStdin } from "../standard-input.ts";
import { printable } from "../terminal.ts";
import { describeCounts, describeCoverage, remoteOf } from "./describe.ts";

export interface ImportOptions extends RemoteOptions {
  from?: "agentd";
  abandon?: boolean;
}

async function importFile(remote: Remote, input: InputFile): Promise<void> {
  const { header, counts, resumed } = await importExport(remote, input, (cover) =>
    console.error(
      `The import is unfinished, and until it ends ${describeCoverage(cover)} will answer 503. Run the same command again to go on.`,
    ),
  );
  console.log(
    `${resumed ? "Resumed, and imported" : "Imported"} ${describeCounts(counts)}, for ${describeCoverage(header)}.`,
  );
}

export async function runImport(path: string | undefined, options: ImportOptions): Promise<void> {
  if (path === STANDARD) {
    if (options.from === "agentd")
      throw new FatalError("--from agentd needs a folder, which standard input cannot be.");
    reserveStdin("the export");
  }
  const remote = remoteOf(options);
  if (options.abandon) {
    await abandonImport(remote);
    console.log("No import is under way now. Whatever one had stored is served as it is, until you purge it.");
  } else if (path === undefined) {
    throw new FatalError("Name the file to import.");
  } else if (options.from === "agentd") {
    await withAgentdExports(
      path,
      (input) => importFile(remote, input),
      (fault) => console.error(printable(fault)),
    );
  } else {
    // It is read twice: nothing is sent until all of it is checked.
    await importFile(remote, await rereadable(inputAt(path)));
  }
}
