import { occupancyProbes, type Probe } from "@statekeel/machine";
import type { ImportJob } from "@statekeel/schemas";
import type { Caller } from "../../store/caller.ts";
import { NEVER_LOCKED } from "../../store/import-lock.ts";
import { Scan } from "../../store/scan.ts";
import type { Store } from "../../store/store.ts";

async function finds({ rowKeys = [], ranges = [], test = () => true }: Probe, scan: Scan): Promise<boolean> {
  if ((await scan.rows(rowKeys)).some(Boolean)) return true;
  for (const range of ranges)
    for await (const entries of scan.entries(range)) if (entries.some(({ row }) => test(row))) return true;
  return false;
}

/** What the store already has among what an import would cover, if anything. */
export async function existingData(store: Store, job: ImportJob, caller: Caller): Promise<string | undefined> {
  for (const probe of occupancyProbes(job, store.ids)) {
    const found = store
      .partitions(probe.stream)
      .map(async ({ reader }) => finds(probe, await Scan.begin(reader, caller, NEVER_LOCKED)));
    if ((await Promise.all(found)).includes(true)) return probe.what;
  }
  return undefined;
}
