import { FatalError, pause } from "@statekeel/base";
import type { Connection } from "@statekeel/client/connection";
import { StatekeelError } from "@statekeel/client/core";
import { type ExportLine, MIB, payloadIn } from "@statekeel/schemas";
import { checksummedLines } from "./checksums.ts";
import type { Remote } from "./export-stream.ts";
import type { InputFile } from "./input.ts";
import { type Checked, checkExport, type ExportHeader } from "./read.ts";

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
      if (attempt === ATTEMPTS || (error instanceof StatekeelError && !error.retryable)) throw error;
      await pause(100 * 2 ** attempt);
    }
  }
}

async function sendLines({ connection, progress }: Remote, input: InputFile, id: string): Promise<void> {
  let [batch, bytes, first, last]: [Buffer[], number, number, Buffer | undefined] = [[], 0, 1, undefined];
  const send = async (): Promise<void> => {
    await post(connection, "lines", { id, first }, Buffer.concat(batch));
    [batch, bytes, first] = [[], 0, first + batch.length / 2];
  };
  try {
    for await (const lines of checksummedLines(input, (done, total) => progress.show("importing", done, total))) {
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
    throw new FatalError(
      "The file changed while it was being imported. Run statekeel import --abandon, and purge what came in.",
    );
}

/** Checks the whole of an export, which must be rereadable, and then stores it. `onUnfinished` hears of a failure after that began. */
export async function importExport(
  remote: Remote,
  input: InputFile,
  onUnfinished: (header: ExportHeader) => void,
): Promise<Checked & { resumed: boolean }> {
  let largest = 0;
  const noteSize = (line: ExportLine): void => {
    largest = Math.max(largest, payloadIn(line)?.length ?? 0);
  };
  const checked = await checkExport(input, noteSize, remote.progress);
  const { header, digest: id } = checked;
  const { prefix, principal, salt } = header;
  const { resumed, finished } = await post(remote.connection, "begin", { id, prefix, principal, salt, largest });
  try {
    if (!finished) await sendLines(remote, input, id);
    await post(remote.connection, "end", { id });
  } catch (error) {
    onUnfinished(header);
    throw error;
  }
  return { ...checked, resumed: !!resumed };
}

export async function abandonImport({ connection }: Remote): Promise<void> {
  await post(connection, "end", {});
}
