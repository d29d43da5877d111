import { getOrCreate, type Logger } from "@statekeel/base";
import type { Backends, WriterDirectory } from "@statekeel/cluster";
import { Ids } from "@statekeel/machine";
import { LayerReader, type LocalProjector } from "@statekeel/projection";
import { type Identity, partitionOf, type Stream, scopeOf } from "@statekeel/schemas";
import type { Metrics } from "@statekeel/telemetry";
import { Dispatcher } from "./dispatcher.ts";
import { PartitionReader } from "./partition-reader.ts";
import { PurgeSummaries } from "./purge-summaries.ts";
import { Revisions } from "./revisions.ts";

export interface Policy {
  envelopeBytesMax: number;
  /** The kinds of key that keep no history. */
  latestOnlyKinds: readonly string[];
}

/** The way to read and to write one partition. */
export interface PartitionClient {
  reader: PartitionReader;
  dispatcher: Dispatcher;
  purges: PurgeSummaries;
}

/** The store as operations see it. */
export class Store {
  readonly identity: Identity;
  readonly logger: Logger;
  readonly metrics: Metrics;
  readonly ids: Ids;
  readonly revisions: Revisions;
  readonly #streams = new Map<Stream, PartitionClient[]>();

  constructor(
    readonly backends: Backends,
    writers: WriterDirectory,
    projector: LocalProjector,
    readonly policy: Policy,
  ) {
    const { identity, log, views, logger, telemetry, runtime } = backends;
    this.identity = identity;
    this.logger = logger;
    this.metrics = telemetry.metrics;
    this.ids = new Ids(identity);
    this.revisions = new Revisions(identity);
    for (const partition of log.partitions) {
      const { id: partitionId } = partition;
      const reader = new PartitionReader(
        partition,
        { partitionId, view: views.view(partitionId), storeId: identity.store, projector },
        runtime,
        new LayerReader(partition, backends.layers),
      );
      const dispatcher = new Dispatcher(partitionId, writers, logger, runtime);
      getOrCreate(this.#streams, partitionId.stream, () => []).push({
        reader,
        dispatcher,
        purges: new PurgeSummaries(reader),
      });
    }
  }

  partitions(stream: Stream): readonly PartitionClient[] {
    return this.#streams.get(stream) as PartitionClient[];
  }

  /** The partition of a scope, a task id or a principal. */
  partition(stream: Stream, partitionKey: string): PartitionClient {
    return this.partitions(stream)[partitionOf(this.identity, partitionKey)] as PartitionClient;
  }
}

/** A start that holds two slashes names a scope, and so one partition. */
export function partitionsUnder(store: Store, start: string): readonly PartitionClient[] {
  const scope = scopeOf(start);
  return scope === start ? store.partitions("envelopes") : [store.partition("envelopes", scope)];
}
