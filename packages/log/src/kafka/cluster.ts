import { getOrCreate, messageOf } from "@statekeel/base";
import { type Address, Connection } from "./connection.ts";
import { type Layout, layoutOf } from "./protocol.ts";
import type { KafkaSecurity } from "./security.ts";

/** For a request that a healthy broker answers from memory. */
export const QUERY_MS = 2000;

const HEDGE_MS = 200;

/** Knows the brokers, and keeps the connections to them. */
export class Cluster {
  readonly #connections = new Map<string, Connection>();
  #known: Address[] = [];
  #turn = 0;
  #closed = false;

  constructor(
    private readonly seeds: readonly Address[],
    private readonly security: KafkaSecurity,
  ) {}

  /**
   * A broker answers one connection's requests in order, so work that may wait, or must not, goes
   * in a `lane` of its own.
   */
  connection(address: Address, lane: string): Connection {
    if (this.#closed) throw new Error("the log is closed");
    const name = `${address.host}:${address.port} ${lane}`;
    if (this.#connections.get(name)?.closed) this.#connections.delete(name);
    return getOrCreate(this.#connections, name, () => new Connection(address, this.security));
  }

  /**
   * Asks the brokers in turn until one answers, moving on from one that is slow. Each call starts at
   * another, so that no stale one misleads for long.
   */
  layout(topic: string): Promise<Layout> {
    const candidates = [...this.#known, ...this.seeds];
    const start = this.#turn++;
    return new Promise((resolve, reject) => {
      let asked = 0;
      let failed = 0;
      let timer: NodeJS.Timeout | undefined;
      const ask = async (): Promise<void> => {
        clearTimeout(timer);
        if (asked >= candidates.length) return;
        const address = candidates[(start + asked++) % candidates.length] as Address;
        timer = setTimeout(ask, HEDGE_MS);
        try {
          const layout = await this.connection(address, "metadata").send(layoutOf(topic), QUERY_MS);
          clearTimeout(timer);
          asked = candidates.length;
          this.#known = layout.brokers;
          resolve(layout);
        } catch (cause) {
          if (++failed < candidates.length) return ask();
          reject(
            new Error(
              `no Kafka broker answers at ${this.location} ${this.security.tls ? "over" : "without"} TLS (${messageOf(cause)})`,
              { cause },
            ),
          );
        }
      };
      void ask();
    });
  }

  get location(): string {
    return this.seeds.map(({ host, port }) => `${host}:${port}`).join(",");
  }

  close(): void {
    this.#closed = true;
    for (const connection of this.#connections.values()) connection.close();
  }
}
