import { FatalError } from "@statekeel/base";

/**
 * Raise this with any change to a record, a row, an index or a command. It names the views and the link
 * to a writer, and only the processes that have the store's format write or answer.
 */
export const FORMAT_VERSION = 2;

export interface Format {
  format: number;
  release: string;
}

export function tooOld({ format, release }: Format): FatalError {
  const by = release ? `, from Statekeel ${release}` : "";
  return new FatalError(
    `This Statekeel is too old: it knows format ${FORMAT_VERSION}, and the store has format ${format}${by}. Upgrade it.`,
  );
}
