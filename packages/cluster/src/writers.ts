import { obtain } from "@statekeel/base";
import type { Identity } from "@statekeel/schemas";
import type { Member } from "./member.ts";
import type { Membership } from "./membership.ts";
import type { WriterEndpoint } from "./writer-endpoint.ts";
import { RemoteWriter } from "./writer-link.ts";

/** A process that restarts at the same address has a new key, and so needs a new link. */
export const linkNameOf = ({ address, linkKey }: Member): string => `${address} ${linkKey}`;

/** Finds the writer that a partition is assigned to. */
export interface WriterDirectory {
  ownerOf(shard: number): WriterEndpoint | undefined;
}

/** Keeps a link to each writer in another process. */
export class Writers implements WriterDirectory {
  readonly #remote = new Map<string, RemoteWriter>();

  constructor(
    private readonly roster: Membership,
    private readonly identity: Identity,
    private readonly local: WriterEndpoint,
  ) {
    // Do not wait out a silent writer whose lease has ended.
    roster.onChange(() => this.#closeExcept(roster.members.map(linkNameOf)));
  }

  ownerOf(shard: number): WriterEndpoint | undefined {
    const owner = this.roster.ownerOf("writer", shard);
    if (owner === this.roster.self) return this.local;
    if (!owner) return undefined;
    const { address, linkKey } = owner;
    return obtain(
      this.#remote,
      linkNameOf(owner),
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
