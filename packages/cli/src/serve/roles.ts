import { type Policy, Store } from "@statekeel/api";
import { Backoff, type Logger, withTimeout } from "@statekeel/base";
import { type Backends, Projector } from "@statekeel/projector";
import { type Member, Roster } from "@statekeel/views";
import { Writer } from "@statekeel/writer";
import type { Storage } from "../storage.ts";

const PROBE_MS = 900;

/** The three services over one storage. The roster decides which of them have work in this process. */
export class Roles {
  readonly projector: Projector;
  readonly writer: Writer;
  readonly store: Store;

  private constructor(
    readonly backends: Backends,
    policy: Policy,
  ) {
    this.projector = new Projector(backends);
    this.writer = new Writer(backends, this.projector);
    this.store = new Store(backends, this.writer, this.projector, policy);
  }

  static async start(
    storage: Storage,
    self: Member,
    policy: Policy,
    logger: Logger,
    signal: AbortSignal,
  ): Promise<Roles> {
    const roster = new Roster(self, storage.views.board, logger);
    await new Backoff(logger, "join the other processes").persist(() => roster.join(), signal);
    return new Roles({ ...storage, roster, logger }, policy);
  }

  /** Throws the reason why this process cannot do its work now. */
  async probe(): Promise<void> {
    const { log, views, roster } = this.backends;
    if (this.projector.halted) throw this.projector.halted;
    for (const role of roster.self.roles.includes("api") ? (["writer", "projector"] as const) : []) {
      if (!roster.ownerOf(role, 0)) throw new Error(`no ${role} is running`);
    }
    // Any partition will do: one without a leader is no reason to take every replica out of service.
    const answers = log.partitions
      .slice(0, 3)
      .map((partition) => Promise.all([partition.end(), views.view(partition.shard).get([])]));
    await withTimeout(Promise.any(answers), PROBE_MS, "the log or the views");
  }

  async stop(): Promise<void> {
    this.store.close();
    await this.writer.stop();
    this.projector.stop();
    await this.backends.roster.stop();
  }
}
