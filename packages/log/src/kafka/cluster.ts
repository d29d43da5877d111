import { messageOf, obtain } from "@statekeel/base";
import { type Address, Connection } from "./connection.ts";
import { type Layout, layoutOf } from "./protocol.ts";

/** For a request that a healthy broker answers from memory. */
export const QUERY_MS = 2000;

/** Knows the brokers, and keeps the connections to them. */
export class Cluster {
  readonly #connections = new Map<string, Connection>();
  #known: Address[] = [];
  #turn = 0;
  #closed = false;

  constructor(private readonly seeds: readonly Address[]) {}

  /**
   * A broker answers one connection's requests in order, so work that may wait, or must not, goes
   * in a `lane` of its own.
   */
  connection(address: Address, lane: string): Connection {
    if (this.#closed) throw new Error("the log is closed");
    const name = `${address.host}:${address.port} ${lane}`;
    if (this.#connections.get(name)?.closed) this.#connections.delete(name);
    return obtain(this.#connections, name, () => new Connection(address));
  }

  /** Asks the brokers in turn, until one answers. Each call starts at another, so no stale one misleads for long. */
  async layout(topic: string): Promise<Layout> {
    const candidates = [...this.#known, ...this.seeds];
    let failure: unknown;
    for (const _ of candidates) {
      const address = candidates[this.#turn++ % candidates.length] as Address;
      try {
        const layout = await this.connection(address, "metadata").send(layoutOf(topic), QUERY_MS);
        this.#known = layout.brokers;
        return layout;
      } catch (error) {
        failure = error;
      }
    }
    throw new Error(`no Kafka broker answers at ${this.location} (${messageOf(failure)})`, { cause: failure });
  }

  get location(): string {
    return this.seeds.map(({ host, port }) => `${host}:${port}`).join(",");
  }

  close(): void {
    this.#closed = true;
    for (const connection of this.#connections.values()) connection.close();
  }
}
