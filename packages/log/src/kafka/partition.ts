import { FatalError } from "@statekeel/base";
import type { PartitionId } from "@statekeel/schemas";
import type { Entry, FetchResult, Partition, ReadOptions } from "../port.ts";
import { type Cluster, QUERY_MS } from "./cluster.ts";
import type { Address, Connection } from "./connection.ts";
import { type Exchange, layoutOf, PartitionProtocol } from "./protocol.ts";
import type { Topic } from "./topics.ts";

/** For a request that moves megabytes to or from a busy disk. */
const TRANSFER_MS = 5000;
const WATCH_MS = 300;

interface Route {
  leaderId: number;
  leader: Address;
  followers: Address[];
  /** How many followers must vouch for the leader before its end counts. */
  witnesses: number;
}

export class KafkaPartition implements Partition {
  readonly appendBytesMax: number;
  /** A segment rolls on the first append after it has reached this age, and is then compacted. */
  readonly cleanAfterMs: number;
  readonly #protocol: PartitionProtocol;
  #route: Promise<Route> | undefined;
  #highestEnd = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly topic: Topic,
    readonly id: PartitionId,
  ) {
    this.appendBytesMax = topic.messageBytesMax;
    this.cleanAfterMs = topic.compactionLagMs;
    this.#protocol = new PartitionProtocol(topic.name, id.number);
  }

  append(entries: readonly Entry[], timeMs?: number): Promise<number> {
    return this.#onRoute((route) => {
      const connection = this.#connection(route, "append");
      // A leader that is cut off from its followers holds an append until it times out, long after it is deposed.
      const giveUpIfDeposed = async (): Promise<void> => {
        const now = await this.#findRoute().catch(() => route);
        if (now.leaderId !== route.leaderId) connection.close();
      };
      const watch = setInterval(giveUpIfDeposed, WATCH_MS);
      return connection
        .send(this.#protocol.produce(entries, TRANSFER_MS, timeMs), TRANSFER_MS)
        .finally(() => clearInterval(watch));
    });
  }

  async read(from: number, options: ReadOptions): Promise<FetchResult> {
    const { waitMs = 0, lane = waitMs > 0 ? "follow" : "fetch" } = options;
    const fetch = this.#protocol.fetch(from, options);
    const chunk = await this.#onRoute((route) => this.#send(route, lane, fetch, waitMs + TRANSFER_MS));
    if (chunk) return chunk;
    const end = await this.end();
    if (from >= end) return { entries: [], next: from, end };
    throw this.#truncated(`offset ${from} is gone`);
  }

  async end(): Promise<number> {
    const known = this.#highestEnd;
    const [end] = await this.#onRoute((route) =>
      Promise.all([this.#send(route, "end", this.#protocol.end(), QUERY_MS), this.#confirmLeader(route)]),
    );
    if (end < known) throw this.#truncated(`it ended at ${known} and now ends at ${end}`);
    this.#highestEnd = Math.max(this.#highestEnd, end);
    return end;
  }

  bytes(): Promise<number> {
    return this.#onRoute((route) => this.#send(route, "size", this.#protocol.size(), QUERY_MS));
  }

  /** The broker's cleaner does the work. */
  async clean(): Promise<void> {}

  /**
   * A deposed leader goes on reporting its old end. A successor needs `min.insync.replicas` brokers
   * to acknowledge anything, and with this many others still naming the old leader, it has too few.
   */
  #confirmLeader({ leaderId, followers, witnesses }: Route): Promise<void> | undefined {
    if (witnesses <= 0) return undefined;
    return new Promise((resolve, reject) => {
      let agreed = 0;
      const ask = async (follower: Address): Promise<void> => {
        const { partitions } = await this.cluster
          .connection(follower, "witness")
          .send(layoutOf(this.topic.name), QUERY_MS);
        if (partitions[this.id.number]?.leader === leaderId && ++agreed >= witnesses) resolve();
      };
      void Promise.allSettled(followers.map(ask)).then(() => {
        if (agreed < witnesses) reject(new Error(`the replicas of ${this.id.name} do not confirm its leader`));
      });
    });
  }

  #send<T>(route: Route, lane: string, exchange: Exchange<T>, timeoutMs: number): Promise<T> {
    return this.#connection(route, lane).send(exchange, timeoutMs);
  }

  #connection({ leader }: Route, lane: string): Connection {
    return this.cluster.connection(leader, `${this.id.name} ${lane}`);
  }

  async #onRoute<T>(work: (route: Route) => Promise<T>): Promise<T> {
    this.#route ??= this.#findRoute();
    const route = this.#route;
    try {
      return await work(await route);
    } catch (error) {
      if (this.#route === route) this.#route = undefined;
      throw error;
    }
  }

  async #findRoute(): Promise<Route> {
    const { brokers, partitions } = await this.cluster.layout(this.topic.name);
    const partition = partitions[this.id.number];
    const leader = brokers.find(({ nodeId }) => nodeId === partition?.leader);
    if (!partition || !leader) throw new Error(`${this.id.name} has no leader in Kafka`);
    return {
      leaderId: leader.nodeId,
      leader,
      followers: brokers.filter((broker) => broker !== leader && partition.replicas.includes(broker.nodeId)),
      witnesses: partition.replicas.length - this.topic.inSyncMin,
    };
  }

  #truncated(evidence: string): FatalError {
    return new FatalError(
      `Partition ${this.id.number} of ${this.topic.name} was truncated or created again: ${evidence}. ` +
        "Restore the topic, or start a new store under another --namespace.",
    );
  }
}
