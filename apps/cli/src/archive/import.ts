import { pause, Refusal } from "@statekeel/base";
import type { Connection } from "@statekeel/client/connection";
import { StatekeelError } from "@statekeel/client/core";
import { MIB, payloadIn } from "@statekeel/schemas";
import type { RemoteOptions } from "../remote/commands.ts";
import { openConnection } from "../remote/connect.ts";
import { claimInput, STANDARD } from "../standard-input.ts";
import { Progress } from "../terminal.ts";
import { withAgentdExports } from "./agentd.ts";
import { type Input, inputAt, rereadable } from "./input.ts";
import { checkExport, describeCounts, describeCover } from "./read.ts";
import { sealedLines } from "./sealed.ts";

export interface ImportOptions extends RemoteOptions {
  from?: "agentd";
  abandon?: boolean;
}

const BATCH_BYTES = MIB;
const ATTEMPTS = 5;
const LINE_FEED = Buffer.from("\n");

/** Every step of an import is safe to repeat. */
async function post(
  connection: Connection,
  step: string,
  query: Record<string, unknown>,
  body?: Buffer,
): Promise<Record<string, unknown>> {
  for (let attempt = 1; ; attempt++) {
    try {
      return (await (await connection.open(`import/${step}`, { method: "POST", query, body })).json()) as Record<
        string,
        unknown
      >;
    } catch (error) {
      if (attempt === ATTEMPTS || (error instanceof StatekeelError && !error.passing)) throw error;
      await pause(100 * 2 ** attempt);
    }
  }
}

async function sendLines(connection: Connection, input: Input, id: string): Promise<void> {
  const progress = new Progress();
  let [batch, bytes, first, last]: [Buffer[], number, number, Buffer | undefined] = [[], 0, 1, undefined];
  const send = async (): Promise<void> => {
    await post(connection, "lines", { id, first }, Buffer.concat(batch));
    [batch, bytes, first] = [[], 0, first + batch.length / 2];
  };
  try {
    for await (const lines of sealedLines(input, (done, total) => progress.show("importing", done, total))) {
      for (const line of lines) {
        last = line.bytes;
        batch.push(last, LINE_FEED);
        bytes += last.length;
        if (bytes >= BATCH_BYTES) await send();
      }
    }
    await send();
  } finally {
    progress.clear();
  }
  if (!last?.includes(id))
    throw new Refusal(
      "The file changed while it was being imported. Run statekeel import --abandon, and purge what came in.",
    );
}

async function importFile(connection: Connection, input: Input): Promise<void> {
  let largest = 0;
  const {
    header,
    counts,
    digest: id,
  } = await checkExport(input, (line) => {
    largest = Math.max(largest, payloadIn(line)?.length ?? 0);
  });

  const { prefix, principal, salt } = header;
  const { resumed, finished } = await post(connection, "begin", { id, prefix, principal, salt, largest });
  try {
    if (!finished) await sendLines(connection, input, id);
    await post(connection, "end", { id });
  } catch (error) {
    console.error(
      `The import is unfinished, and until it ends ${describeCover(header)} will answer 503. Run the same command again to go on.`,
    );
    throw error;
  }
  console.log(
    `${resumed ? "Resumed, and imported" : "Imported"} ${describeCounts(counts)}, for ${describeCover(header)}.`,
  );
}

export async function runImport(path: string | undefined, options: ImportOptions): Promise<void> {
  if (path === STANDARD) {
    if (options.from === "agentd")
      throw new Refusal("--from agentd needs a folder, which standard input cannot be.");
    claimInput("the export");
  }
  const connection = openConnection(options);
  if (options.abandon) {
    await post(connection, "end", {});
    console.log("No import is under way now. Whatever one had stored is served as it is, until you purge it.");
  } else if (path === undefined) {
    throw new Refusal("Name the file to import.");
  } else if (options.from === "agentd") {
    await withAgentdExports(path, (input) => importFile(connection, input));
  } else {
    // It is read twice: nothing is sent until all of it is checked.
    await importFile(connection, await rereadable(inputAt(path)));
  }
}
