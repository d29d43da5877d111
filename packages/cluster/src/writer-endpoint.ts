import type { Command, Outcome } from "@statekeel/machine";

export interface Submission {
  /** Unique, and the same in every attempt. */
  id: string;
  tokenName: string;
  /** Where the command belongs in a trace. */
  trace?: string | undefined;
  command: Command;
  /**
   * Set when an earlier attempt may have landed: an offset that was known before the first. The
   * writer looks for the id from there. Such a command must name a later term than those attempts
   * did, so that none of them can still land.
   */
  searchFrom: number | null;
}

/** `not_stored`: this attempt did nothing, and never will. `maybe_stored`: it may be in the log. */
export type Result = Outcome | { kind: "not_stored" } | { kind: "maybe_stored" };

export interface Handshake {
  term: number;
  /** The partition's end, as far as the writer knows. */
  end: number;
}

export interface Reply {
  results: Result[];
  end: number;
}

/** A writer as the API sees it, in this process or in another. Partitions go by their index. */
export interface WriterEndpoint {
  /** The writer's term, after it has begun one above `above`. Null if it has none to offer yet. */
  handshake(partitionIndex: number, above: number): Promise<Handshake | null>;
  /** Commands are decided in the term that they name, and in no other; and not once `abandoned`. */
  submit(
    partitionIndex: number,
    term: number,
    submissions: Submission[],
    abandoned: (index: number) => boolean,
  ): Promise<Reply>;
}
