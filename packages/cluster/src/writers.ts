import { getOrCreate } from "@statekeel/base";
import type { Identity } from "@statekeel/schemas";
import type { Member } from "./member.ts";
import type { Membership } from "./membership.ts";
import type { WriterEndpoint } from "./writer-endpoint.ts";
import { RemoteWriter } from "./writer-link.ts";

/** A process that restarts at the same address has a new key, and so needs a new link. */
export const linkNameOf = ({ address, linkKey }: Member): string => `${address} ${linkKey}`;

/** Finds the writer that a partition is assigned to. */
export interface WriterDirectory {
  assigneeOf(partitionIndex: number): WriterEndpoint | undefined;
}

/** Keeps a link to each writer in another process. */
export class Writers implements WriterDirectory {
  readonly #remote = new Map<string, RemoteWriter>();

  constructor(
    private readonly membership: Membership,
    private readonly identity: Identity,
    private readonly local: WriterEndpoint,
  ) {
    // Do not wait out a silent writer whose heartbeat has expired.
    membership.onChange(() => this.#closeExcept(membership.members.map(linkNameOf)));
  }

  assigneeOf(partitionIndex: number): WriterEndpoint | undefined {
    const assignee = this.membership.assigneeOf("writer", partitionIndex);
    if (assignee === this.membership.self) return this.local;
    if (!assignee) return undefined;
    const { address, linkKey } = assignee;
    return getOrCreate(
      this.#remote,
      linkNameOf(assignee),
      () => new RemoteWriter(address, { identity: this.identity, linkKey }),
    );
  }

  close(): void {
    this.#closeExcept([]);
  }

  #closeExcept(names: readonly string[]): void {
    for (const [name, writer] of this.#remote) {
      if (names.includes(name)) continue;
      void writer.close();
      this.#remote.delete(name);
    }
  }
}
