import { Buckets, Cell, Family } from "./instruments.ts";

const SECONDS = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];
const powersOfFour = (from: number, count: number): number[] =>
  Array.from({ length: count }, (_, n) => from * 4 ** n);

/** What one process counts. In Prometheus's text, a counter's name ends in `_total`. */
export class Metrics {
  readonly families: Family<Cell | Buckets>[] = [];
  readonly #gaugers: (() => unknown)[] = [];

  readonly operations = this.#counter("statekeel_operations", "Operations answered.", "operation", "outcome");
  readonly operationSeconds = this.#histogram(
    "statekeel_operation_duration_seconds",
    "From a request's arrival to its answer.",
    SECONDS,
    "operation",
  );
  readonly conflicts = this.#counter("statekeel_conflicts", "Writes refused by compare-and-set.", "stream");
  readonly forks = this.#counter("statekeel_forks", "Calls refused because another is stored at their seq.");
  readonly unauthorized = this.#counter("statekeel_unauthorized", "Requests without a known token.");

  readonly appendRecords = this.#histogram(
    "statekeel_append_records",
    "Records in one append.",
    powersOfFour(1, 7),
    "stream",
  );
  readonly appendBytes = this.#histogram(
    "statekeel_append_bytes",
    "Bytes in one append.",
    powersOfFour(1024, 8),
    "stream",
  );
  readonly appendSeconds = this.#histogram(
    "statekeel_append_duration_seconds",
    "The log's time for one append.",
    SECONDS,
    "stream",
  );
  readonly ownershipChanges = this.#counter("statekeel_ownership_changes", "Partitions taken or given up.", "role");

  readonly watchers = this.#gauge("statekeel_watchers", "Open streams of the change feed.");
  readonly partitionsOwned = this.#gauge(
    "statekeel_partitions_owned",
    "Partitions that this process owns.",
    "role",
  );
  readonly lag = this.#gauge("statekeel_projector_lag_records", "How far a view is behind its log.", "partition");
  readonly logBytes = this.#gauge("statekeel_log_bytes", "One copy of a partition's log.", "partition");
  readonly viewBytes = this.#gauge("statekeel_view_bytes", "A partition's view in Redis, estimated.", "partition");
  readonly erasureBacklog = this.#gauge(
    "statekeel_erasure_backlog_seconds",
    "How long purged records have waited to be handed to the log's cleaner.",
    "partition",
  );
  readonly eraseWithin = this.#gauge("statekeel_erase_within_seconds", "The writer's --erase-within.");
  readonly clockSkew = this.#gauge(
    "statekeel_clock_skew_seconds",
    "How far this process's clock is ahead of Redis's, or of the time that the log has proof of.",
    "against",
  );
  readonly redisUsed = this.#gauge("statekeel_redis_used_bytes", "Memory in use on the fullest Redis primary.");
  readonly redisMax = this.#gauge("statekeel_redis_max_bytes", "That primary's maxmemory, or 0 for none.");
  readonly reloadFailing = this.#gauge(
    "statekeel_reload_failing",
    "1 while a changed file cannot be used.",
    "file",
  );

  constructor() {
    // So that the first of each is a rise that an alert can see.
    this.forks.of();
    this.unauthorized.of();
    const memory = this.#gauge("process_resident_memory_bytes", "Resident memory.").of();
    const cpu = this.#counter("process_cpu_seconds", "User and system time.").of();
    this.onCollect(() => {
      const { user, system } = process.cpuUsage();
      memory.value = process.memoryUsage.rss();
      cpu.value = (user + system) / 1e6;
    });
  }

  /** Has `gauger` set its gauges before each collection. */
  onCollect(gauger: () => unknown): void {
    this.#gaugers.push(gauger);
  }

  async refresh(): Promise<void> {
    await Promise.allSettled(this.#gaugers.map(async (gauger) => gauger()));
  }

  #counter(name: string, description: string, ...labels: string[]): Family<Cell> {
    return this.#add(new Family("counter", name, description, labels, () => new Cell()));
  }

  #gauge(name: string, description: string, ...labels: string[]): Family<Cell> {
    return this.#add(new Family("gauge", name, description, labels, () => new Cell()));
  }

  #histogram(name: string, description: string, boundaries: number[], ...labels: string[]): Family<Buckets> {
    return this.#add(new Family("histogram", name, description, labels, () => new Buckets(boundaries)));
  }

  #add<Series extends Cell | Buckets>(family: Family<Series>): Family<Series> {
    this.families.push(family);
    return family;
  }
}
