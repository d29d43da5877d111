import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { formatCount } from "@statekeel/base";
import { Comparison } from "@statekeel/projection";
import type { OpenStorage } from "@statekeel/server/storage";
import { openEmbeddedViews } from "@statekeel/views";
import { Progress, printable } from "../terminal.ts";

const SHOWN_MAX = 20;

/** Exits with 1 if the views differ from the log. */
export async function check({ identity, log, views }: OpenStorage): Promise<number> {
  const folder = mkdtempSync(join(tmpdir(), "statekeel-check-"));
  const scratch = openEmbeddedViews(folder);
  // The file stays open, and its copy of users' data ends with this process, however that ends.
  rmSync(folder, { recursive: true });

  const progress = new Progress();
  let differences = 0;
  let lagging = false;
  for (const partition of log.partitions) {
    const { id: partitionId } = partition;
    const end = await partition.end();
    const show = (offset: number): void => progress.show(partitionId.name, offset, end);
    const comparison = await Comparison.open(
      partition,
      views.view(partitionId),
      scratch.view(partitionId),
      identity.store,
      show,
    );
    const before = differences;
    for await (const { what, name, fault } of comparison.differences()) {
      progress.clear();
      if (++differences <= SHOWN_MAX) console.log(`${partitionId.name}: ${fault} ${what} ${printable(name)}`);
    }
    progress.clear();
    const { rows, offset } = comparison;
    lagging ||= offset < end;
    const reach = offset < end ? `${formatCount(offset)} of ${formatCount(end)}` : formatCount(offset);
    console.log(
      `${partitionId.name}: ${formatCount(rows)} rows up to offset ${reach}, ${formatCount(differences - before)} differences`,
    );
  }
  await scratch.close();
  if (differences > 0) console.log("The views differ from the log. Run statekeel rebuild.");
  else if (lagging)
    console.log("The views agree with the log as far as they go, but some are behind it. Is a projector running?");
  else console.log("The views agree with the log.");
  return differences === 0 ? 0 : 1;
}
