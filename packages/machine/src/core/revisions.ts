import type { Header } from "@statekeel/schemas";

/** A version's name within its store: a revision, without the store's prefix. */
export type LocalRevision = string;

export const NO_REVISION: LocalRevision = "";
export const EPOCH_MAX = 2 ** 24 - 1;

/** An offset alone would repeat in a log that was restored from a copy. Records of 0.2.0 have no epoch. */
export function revisionOf({ offset, epoch }: Pick<Header, "offset" | "epoch">): LocalRevision {
  return epoch === 0 ? offset.toString(36) : `${offset.toString(36)}-${epoch.toString(36)}`;
}

/** Undefined for text that names no version. */
export function offsetOf(localRevision: LocalRevision): number | undefined {
  const digits = /^([\da-z]{1,10})(?:-[\da-z]+)?$/.exec(localRevision)?.[1];
  return digits === undefined ? undefined : Number.parseInt(digits, 36);
}

/** A condition that no stored version meets, such as another store's revision. */
export const UNKNOWN_REVISION: LocalRevision = "?";
