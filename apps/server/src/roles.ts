import { Store, startRetention } from "@statekeel/api";
import { Backoff, NODE_RUNTIME, pause, withTimeout } from "@statekeel/base";
import { type Backends, type Member, Membership, Writers } from "@statekeel/cluster";
import { LayerCache } from "@statekeel/projection";
import { Projector } from "@statekeel/projector";
import { FORMAT_VERSION } from "@statekeel/schemas";
import { Writer } from "@statekeel/writer";
import type { RoleSettings } from "./config.ts";
import { gaugeBackends } from "./gauges.ts";
import type { OpenStorage } from "./storage.ts";
import { Upgrade } from "./upgrade.ts";

const PROBE_MS = 900;
const PING_MS = 750;

/** The three services over one storage. The membership decides which of them have work in this process. */
export class Roles {
  readonly projector: Projector;
  readonly writer: Writer;
  readonly store: Store;

  readonly #writers: Writers;
  readonly #upgrade: Upgrade;
  readonly #leaving = new AbortController();

  private constructor(
    readonly backends: Backends,
    { policy, retention, eraseWithinMs }: RoleSettings,
    clustered: boolean,
  ) {
    this.projector = new Projector(backends);
    this.writer = new Writer(backends, this.projector, eraseWithinMs);
    this.#writers = new Writers(backends.membership, backends.identity, this.writer);
    this.#upgrade = new Upgrade(backends, this.#leaving.signal);
    this.store = new Store(backends, this.#writers, this.projector, policy);
    gaugeBackends(backends, this.writer, eraseWithinMs);
    startRetention(this.store, retention, this.#leaving.signal);
    void backends.layers.scrubUntil(backends, backends.logger, this.#leaving.signal);
    if (clustered) void this.#standAsideWhileCutOff();
  }

  static async start(
    base: OpenStorage & Pick<Backends, "logger" | "telemetry">,
    self: Omit<Member, "format" | "withdrawn" | "serving">,
    settings: RoleSettings,
    signal: AbortSignal,
  ): Promise<Roles> {
    const membership = new Membership(
      { ...self, format: FORMAT_VERSION, withdrawn: false, serving: false },
      base.registry,
      base.logger,
      base.raised,
    );
    await new Backoff(base.logger, "join the other processes").persist(() => membership.join(), signal);
    const roles = new Roles(
      { ...base, layers: new LayerCache(), membership, runtime: NODE_RUNTIME },
      settings,
      !!base.registry,
    );
    await roles.writer.begun();
    return roles;
  }

  /** Throws the reason why this process cannot do its work now. */
  async probe(rollout = false): Promise<void> {
    const { log, views, membership } = this.backends;
    if (this.projector.halted) throw this.projector.halted;
    if (membership.phase !== "serving") return this.#upgrade.probe(rollout);
    for (const role of membership.self.roles.includes("api") ? (["writer", "projector"] as const) : []) {
      if (!membership.assigneeOf(role, 0)) throw new Error(`no ${role} is running`);
    }
    // Any partition will do: one without a leader is no reason to take every replica out of service.
    const answers = log.partitions
      .slice(0, 3)
      .map((partition) => Promise.all([partition.end(), views.view(partition.id).get([])]));
    await withTimeout(Promise.any(answers), PROBE_MS, "the log or the views");
  }

  /** Hands this process's partitions to the others. It keeps those that nobody else can take. */
  leave(): Promise<void> {
    this.#leaving.abort();
    return this.backends.membership.offer(false);
  }

  /** A process that reaches Redis and not Kafka would otherwise keep partitions that it cannot serve. */
  async #standAsideWhileCutOff(): Promise<void> {
    const { log, membership, logger } = this.backends;
    const { signal } = this.#leaving;
    for (let willing = true; !signal.aborted; await pause(PING_MS, signal)) {
      const ping = (): Promise<boolean> =>
        withTimeout(log.ping(), PING_MS, "Kafka").then(
          () => true,
          () => false,
        );
      const reached: boolean = (await ping()) || (await ping());
      if (reached === willing || signal.aborted) continue;
      willing = reached;
      if (!reached) logger.warn("no Kafka broker answers, so this process offers its partitions to the others");
      await membership.offer(reached);
    }
  }

  async stop(): Promise<void> {
    this.#leaving.abort();
    this.#writers.close();
    await this.writer.stop();
    this.projector.stop();
    await this.backends.membership.stop();
  }
}
