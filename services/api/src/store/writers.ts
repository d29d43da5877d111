import { obtain } from "@statekeel/base";
import type { Identity } from "@statekeel/schemas";
import type { Member, Roster } from "@statekeel/views";
import { RemoteWriter, type WriterEndpoint } from "@statekeel/writer";

/** A writer that restarts at the same address has a new key, and so needs a new link. */
const linkNameOf = ({ address, linkKey }: Member): string => `${address} ${linkKey}`;

/** Finds the writer that owns a partition. */
export class Writers {
  readonly #remote = new Map<string, RemoteWriter>();

  constructor(
    private readonly roster: Roster,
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
    const { address, linkKey = "" } = owner;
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
