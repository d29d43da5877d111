import { randomBytes, randomUUID } from "node:crypto";
import { FatalError, present } from "@statekeel/base";
import { FORMAT_VERSION, type Genesis, type Identity, KIB, type PartitionId, tooOld } from "@statekeel/schemas";
import type { Log, Partition } from "./port.ts";
import { EntryEncoder, readRecords, recordAt } from "./records.ts";

const RESTORE = "Restore the log, or start a new store under another --namespace or --data.";

async function genesisOf(partition: Partition): Promise<Genesis | undefined> {
  if ((await partition.end()) === 0) return undefined;
  const record = await recordAt(partition, 0);
  if (record?.type === "Genesis") return record;
  throw new FatalError(`${partition.id.name} has lost its first records, so it was truncated. ${RESTORE}`);
}

/** Whether anything has happened in the partition since its founding. Void rivals for offset 0 do not count. */
async function isUsed(partition: Partition): Promise<boolean> {
  const { records } = await readRecords(partition, 0, { bytes: 256 * KIB });
  return records.length > 1;
}

export function genesisFor(partitionId: PartitionId, identity: Identity, time: number): Genesis {
  return {
    type: "Genesis",
    header: { offset: 0, time, token: "", command: "", last: true, epoch: 0 },
    format: FORMAT_VERSION,
    partition: partitionId.name,
    store: identity.store,
    partitions: identity.partitions,
    salt: identity.salt,
    secret: identity.secret,
  };
}

async function writeGenesis(partition: Partition, identity: Identity, time: number): Promise<Genesis> {
  await partition.append([new EntryEncoder().entry(genesisFor(partition.id, identity, time))], time);
  // Another process may have won offset 0, and then its record is the one that counts.
  return present(await genesisOf(partition), "the first record");
}

/** Throws a `FatalError` unless the partition still begins as one of this store's. */
export async function checkGenesis(partition: Partition, identity: Identity): Promise<void> {
  const { name } = partition.id;
  const genesis = await genesisOf(partition);
  if (!genesis) throw new FatalError(`${name} is empty, so its topic was deleted and created again. ${RESTORE}`);
  if (genesis.format > FORMAT_VERSION) throw tooOld({ format: genesis.format, release: "" });
  if (genesis.store !== identity.store || genesis.partition !== name) {
    throw new FatalError(
      `${name} holds ${genesis.partition} of store ${genesis.store}, not of store ${identity.store}. ${RESTORE}`,
    );
  }
}

/** The identity that the log already has, if any. */
export async function readIdentity(log: Log): Promise<Genesis | undefined> {
  return genesisOf(present(log.partitions[0], "partition 0"));
}

/**
 * Returns the store's identity, founding the store if the log is new. Partition 0 of the envelopes
 * decides it and the others copy it, so any number of processes may race here, or die halfway.
 */
export async function establishIdentity(log: Log, now: () => number = Date.now): Promise<Identity> {
  const [first] = log.partitions as [Partition];
  const partitions = log.partitions.filter(({ id }) => id.stream === "envelopes").length;
  // Asked first: no partition is used until all are founded, so from then on an empty one has lost its records.
  const used = (await Promise.all(log.partitions.map(isUsed))).includes(true);

  let identity: Identity | undefined = await genesisOf(first);
  if (!identity) {
    const secret = (): string => randomBytes(24).toString("base64url");
    identity = { store: randomUUID(), partitions, salt: secret(), secret: secret() };
    if (!used) identity = await writeGenesis(first, identity, now());
  }
  if (identity.partitions !== partitions) {
    throw new FatalError(
      `The store was created with ${identity.partitions} partitions, and ${log.location} now has ${partitions}. ` +
        `Records cannot move between partitions. ${RESTORE}`,
    );
  }
  for (const partition of log.partitions) {
    if (!used && !(await genesisOf(partition))) await writeGenesis(partition, identity, now());
    await checkGenesis(partition, identity);
    // In a renumbered copy, the newest record is the one that has moved furthest.
    await recordAt(partition, (await partition.end()) - 1);
  }
  return identity;
}

export function checkPartitionCount(asked: number | undefined, actual: number): void {
  if (asked === undefined || asked === actual) return;
  throw new FatalError(
    `--partitions is ${asked}, but the store was created with ${actual}, and that cannot change. Leave the setting out.`,
  );
}
