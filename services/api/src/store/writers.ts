import { obtain } from "@statekeel/base";
import type { Identity } from "@statekeel/schemas";
import type { Roster } from "@statekeel/views";
import { RemoteWriter, type WriterEndpoint } from "@statekeel/writer";

/** Finds the writer that owns a partition. */
export class Writers {
  readonly #remote = new Map<string, RemoteWriter>();

  constructor(
    private readonly roster: Roster,
    private readonly identity: Identity,
    private readonly local: WriterEndpoint,
  ) {
    // Do not wait out a silent writer whose lease has ended.
    roster.onChange(() => this.#closeExcept(roster.members.map(({ address }) => address)));
  }

  ownerOf(shard: number): WriterEndpoint | undefined {
    const owner = this.roster.ownerOf("writer", shard);
    if (owner === this.roster.self) return this.local;
    return owner && obtain(this.#remote, owner.address, () => new RemoteWriter(owner.address, this.identity));
  }

  close(): void {
    this.#closeExcept([]);
  }

  #closeExcept(addresses: readonly string[]): void {
    for (const [address, writer] of this.#remote) {
      if (addresses.includes(address)) continue;
      void writer.close();
      this.#remote.delete(address);
    }
  }
}
