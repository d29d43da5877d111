import { coverageFault } from "@statekeel/machine";
import { EXPORT_VERSION, type ExportLine, Problem, parseLine } from "@statekeel/schemas";
import { BadLine, type ChecksummedLine, checksummedLines } from "./checksums.ts";
import type { InputFile } from "./input.ts";
import type { ProgressListener } from "./progress.ts";

export type ExportHeader = ExportLine & { type: "header" };

export interface Checked {
  header: ExportHeader;
  counts: Record<string, number>;
  /** The sum of the last line. */
  digest: string;
}

/** Checks an export against its sums and its manifest, and shows each line to `visit`. Throws a `BadLine` for the first fault. */
export async function checkExport(
  input: InputFile,
  visit: (line: ExportLine, number: number, header: ExportHeader) => void,
  progress: ProgressListener,
): Promise<Checked> {
  const counts: Record<string, number> = {};
  let header: ExportHeader | undefined;
  let digest: string | undefined;
  let last = 0;

  const take = ({ number, bytes, previous }: ChecksummedLine): string | undefined => {
    if (digest) return "It comes after the manifest.";
    const line = parseLine(bytes);
    if (!header !== (line.type === "header")) return "An export has one header, as its first line.";
    if (line.type === "header") {
      header = line;
      return line.version > EXPORT_VERSION
        ? `It has version ${line.version} of the format. Upgrade Statekeel.`
        : undefined;
    }
    if (line.type !== "manifest") {
      counts[line.type] = (counts[line.type] ?? 0) + 1;
      visit(line, number, header as ExportHeader);
      return coverageFault(line, header as ExportHeader);
    }
    digest = line.sum;
    const differs = Object.keys({ ...counts, ...line.counts }).some(
      (type) => BigInt(counts[type] ?? 0) !== line.counts[type],
    );
    return differs || line.digest !== previous
      ? "The manifest's counts or digest are not those of the lines before it."
      : undefined;
  };

  try {
    for await (const lines of checksummedLines(input, (done, total) => progress.show("checking", done, total))) {
      for (const line of lines) {
        last = line.number;
        const fault = take(line);
        if (fault) throw new BadLine(input.name, last, fault);
      }
    }
  } catch (error) {
    throw error instanceof Problem ? new BadLine(input.name, last, error.detail) : error;
  } finally {
    progress.clear();
  }
  if (!header || !digest)
    throw new BadLine(input.name, last + 1, "The file ends here without its manifest, so it was cut short.");
  return { header, counts, digest };
}
