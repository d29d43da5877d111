import type { PatchOperation, RawEnvelope } from "@statekeel/schemas";
import type { LocalRevision } from "../core/revisions.ts";
import type { Repeatable } from "../partition/repeats.ts";

export interface Put {
  seq: bigint;
  envelope: Buffer;
  tombstone: boolean;
  kind: string;
}

export interface StatePatch {
  operations: PatchOperation[];
  /** What an absent key starts from. */
  initial: Buffer | null;
  /** Null for the stored one plus 1. */
  seq: bigint | null;
  /** How large the result may be. */
  bytesMax: number;
}

export function putOf({ bytes, members }: RawEnvelope, seq: bigint): Put {
  return { seq, envelope: bytes, tombstone: members.state === null, kind: members.kind ?? "" };
}

export interface StateWrite {
  id: string;
  key: string;
  /** Null for a delete, and for a patch until it has been applied. */
  put: Put | null;
  patch?: StatePatch;
  /** What the latest version must be, or `NO_REVISION` if the key must be absent. */
  ifRevision: LocalRevision | null;
}

export interface StateWrites extends Repeatable {
  type: "state.write";
  writes: StateWrite[];
  /** The kinds of key whose writes purge the versions before them. */
  latestOnlyKinds: readonly string[];
}

/** A version from an export. It won its compare-and-set once, against versions that may since have been purged. */
export interface StateRestore extends StateWrite, Pick<StateWrites, "latestOnlyKinds"> {
  type: "state.restore";
  seq: bigint;
}
