import type { Logger } from "@statekeel/base";
import { obtain } from "@statekeel/base";
import type { Backends, Projector } from "@statekeel/projector";
import {
  type Identity,
  idOf,
  isLatestOnly,
  type Kinded,
  NO_VERSION,
  partitionOf,
  STREAMS,
  type Stream,
  type Version,
} from "@statekeel/schemas";
import type { Metrics } from "@statekeel/telemetry";
import { UNKNOWN_VERSION, type WriterEndpoint } from "@statekeel/writer";
import { Dispatcher } from "./dispatcher.ts";
import { PurgeSummaries } from "./purge-summaries.ts";
import { Reader } from "./reader.ts";
import { Writers } from "./writers.ts";

const PRINCIPALS_REMEMBERED = 4096;

export interface Policy {
  envelopeBytesMax: number;
  /** The kinds of key that keep no history. */
  latestOnlyKinds: readonly string[];
}

/** The way to read and to write one partition. */
export interface Access {
  reader: Reader;
  dispatcher: Dispatcher;
  purges: PurgeSummaries;
}

/** The store as operations see it. */
export class Store {
  readonly identity: Identity;
  readonly logger: Logger;
  readonly metrics: Metrics;
  readonly #streams: Record<Stream, Access[]>;
  readonly #writers: Writers;
  readonly #principalIds = new Map<string, string>();
  /** Begins every revision, so that one from another store matches nothing here. */
  readonly #revisionPrefix: string;

  constructor(
    readonly backends: Backends,
    writer: WriterEndpoint,
    projector: Projector,
    readonly policy: Policy,
  ) {
    const { identity, log, views, roster, logger, telemetry } = backends;
    this.identity = identity;
    this.logger = logger;
    this.metrics = telemetry.metrics;
    this.#revisionPrefix = `${identity.store.slice(0, 8)}-`;
    this.#writers = new Writers(roster, identity, writer);
    const accessOf = (stream: Stream): Access[] =>
      log.partitions
        .filter(({ shard }) => shard.stream === stream)
        .map((partition) => {
          const reader = new Reader(partition, views.view(partition.shard), identity.store, projector);
          const dispatcher = new Dispatcher(partition.shard, this.#writers, logger);
          return { reader, dispatcher, purges: new PurgeSummaries(reader) };
        });
    this.#streams = Object.fromEntries(STREAMS.map((stream) => [stream, accessOf(stream)])) as Record<
      Stream,
      Access[]
    >;
  }

  partitions(stream: Stream): readonly Access[] {
    return this.#streams[stream];
  }

  /** The partition of a scope, a task or a principal. */
  partition(stream: Stream, text: string): Access {
    return this.#streams[stream][partitionOf(this.identity, text)] as Access;
  }

  isLatestOnly(key: Kinded): boolean {
    return isLatestOnly(this.policy.latestOnlyKinds, key);
  }

  idOf(text: string): string {
    return idOf(this.identity, text);
  }

  /** `idOf`, remembered: principals are few, and recur. */
  principalId(principal: string): string {
    if (this.#principalIds.size > PRINCIPALS_REMEMBERED) this.#principalIds.clear();
    return obtain(this.#principalIds, principal, () => this.idOf(principal));
  }

  revisionOf(version: Version): string {
    return version === NO_VERSION ? "" : this.#revisionPrefix + version;
  }

  /** Takes a revision bare, or in quotes as `ETag` has it. */
  versionIn(revision: string): Version {
    const bare = revision[0] === '"' ? revision.replace(/^"(.*)"$/, "$1") : revision;
    if (bare === "") return NO_VERSION;
    return (bare.startsWith(this.#revisionPrefix) && bare.slice(this.#revisionPrefix.length)) || UNKNOWN_VERSION;
  }

  close(): void {
    this.#writers.close();
  }
}
