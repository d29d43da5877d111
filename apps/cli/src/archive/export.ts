import { writeFromStore } from "@statekeel/archive/export";
import type { CoverageOptions } from "@statekeel/archive/selection";
import { Target } from "@statekeel/archive/target";
import type { RemoteOptions } from "../remote/commands.ts";
import { describeCounts, remoteOf, sayWritten } from "./describe.ts";

export async function exportStore(
  path: string,
  options: RemoteOptions & CoverageOptions & { force?: boolean },
): Promise<void> {
  const target = new Target(path, {
    replace: options.force ?? false,
    ifTaken: "Choose another name, or add --force to replace it.",
  });
  const { counts, remarks } = await writeFromStore(remoteOf(options), target, options);
  sayWritten(target, [`Exported ${describeCounts(counts)} to ${target.name}.`, ...remarks]);
}
