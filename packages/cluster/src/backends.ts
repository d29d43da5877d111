import type { Logger, Runtime } from "@statekeel/base";
import type { Partition } from "@statekeel/log";
import type { LayerCache, Storage } from "@statekeel/projection";
import type { Telemetry } from "@statekeel/telemetry";
import type { Role } from "./member.ts";
import type { Membership } from "./membership.ts";

/** What every role works on. */
export interface Backends extends Storage {
  layers: LayerCache;
  membership: Membership;
  logger: Logger;
  telemetry: Telemetry;
  runtime: Runtime;
}

/** Keeps one worker for each partition that is assigned to this process in a role. */
export class Assignments<Worker extends { stop(): unknown }> {
  /** By the partition's index. */
  readonly workers = new Map<number, Worker>();
  #stopped = false;

  constructor(
    private readonly backends: Backends,
    private readonly role: Role,
    private readonly start: (partition: Partition) => Worker,
  ) {
    backends.membership.onChange(() => void this.#rebalance());
    void this.#rebalance();
  }

  stop(): Promise<unknown> {
    this.#stopped = true;
    return this.#rebalance();
  }

  #rebalance(): Promise<unknown> {
    const { log, membership } = this.backends;
    const stopping: unknown[] = [];
    for (const partition of log.partitions) {
      const { index } = partition.id;
      const worker = this.workers.get(index);
      if (this.#stopped || !membership.isAssigned(this.role, index)) {
        stopping.push(worker?.stop());
        this.workers.delete(index);
      } else if (!worker) {
        this.workers.set(index, this.start(partition));
      }
    }
    return Promise.all(stopping);
  }
}
