import { Backoff, Condition, type Logger, pause } from "@statekeel/base";
import { FORMAT_VERSION } from "@statekeel/schemas";
import { assigneeAmong, byId, type Member, type Registry, type Role } from "./member.ts";
import { type Evidence, nextPhase, type Phase } from "./upgrade.ts";

/** A process that dies keeps its partitions for at most `TTL_MS + BEAT_MS`. */
const TTL_MS = 1800;
const BEAT_MS = 500;
/** Paces heartbeats when changes never stop. */
const BEAT_MS_MIN = 20;
/** How long a process that has gone silent, or that Redis may have forgotten, is given to show again before an upgrade goes on. */
const SETTLE_MS = 3000;

/**
 * Which process each partition is assigned to, as far as this one knows.
 * This serves progress only. Members may disagree for a moment, and safety never rests on it.
 */
export class Membership {
  /** Of every format. */
  members: readonly Member[];
  phase: Phase;
  evidence: Evidence;
  readonly #heartbeats = new Map<string, { member: Member; expiresAt: number }>();
  readonly #listeners = new Set<() => void>();
  readonly #wake = new Condition();
  /** Those of this process's format. */
  #peers: readonly Member[];
  #settledAt = performance.now() + SETTLE_MS;
  #stale = false;
  #beating: Promise<void> | undefined;
  #stopped = false;

  /** Without a registry, this process is the only one. */
  constructor(
    readonly self: Member,
    private readonly registry: Registry | undefined,
    private readonly logger: Logger,
    raised: boolean,
  ) {
    this.evidence = { raised, caughtUp: false };
    this.phase = registry ? "standby" : "serving";
    self.serving = !registry;
    this.members = this.#peers = [self];
  }

  /** Whether processes of an older format are still running. */
  get upgrading(): boolean {
    return this.members.some(({ format }) => format < FORMAT_VERSION);
  }

  /** `self` when it is this process. One that has withdrawn keeps a role that nobody else has. */
  assigneeOf(role: Role, index: number): Member | undefined {
    if (this.phase !== "serving" && !(this.phase === "standby" && role === "projector")) return undefined;
    const assignee =
      assigneeAmong(this.#peers, role, index, this.upgrading) ??
      (this.self.roles.includes(role) ? this.self : undefined);
    return assignee?.id === this.self.id ? this.self : assignee;
  }

  isAssigned(role: Role, index: number): boolean {
    return this.assigneeOf(role, index) === this.self;
  }

  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Resolves once `isMet`, which is asked after each change. */
  until(isMet: () => boolean): Promise<void> {
    return new Promise((resolve) => {
      const check = (): void => {
        if (!isMet()) return;
        stopListening();
        resolve();
      };
      const stopListening = this.onChange(check);
      check();
    });
  }

  async join(): Promise<void> {
    if (!this.registry) return;
    await this.#beat(this.registry);
    this.registry.onChange(() => this.refresh());
    this.#beating = this.#keepBeating(this.registry);
  }

  /** Asks for the heartbeats now, rather than at the next one. */
  refresh(): void {
    this.#stale = true;
    this.#wake.notifyAll();
  }

  note(evidence: Evidence): void {
    this.evidence = evidence;
    this.refresh();
  }

  /** Leaves this process's partitions to the others, or asks for its share again. */
  async offer(willing: boolean): Promise<void> {
    this.self.withdrawn = !willing;
    if (this.registry) await this.#beat(this.registry).catch(() => {});
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.refresh();
    await this.#beating;
  }

  async #keepBeating(registry: Registry): Promise<void> {
    const backoff = new Backoff(this.logger, "send a heartbeat to Redis");
    while (!this.#stopped) {
      await (this.#stale ? pause(BEAT_MS_MIN) : this.#wake.wait(BEAT_MS));
      this.#stale = false;
      if (this.#stopped) return;
      try {
        await this.#beat(registry);
        backoff.succeeded();
      } catch (error) {
        // Meanwhile everyone keeps their partitions, and for a whole period after Redis is back.
        await backoff.failed(error);
        this.#settledAt = performance.now() + SETTLE_MS;
        for (const heartbeat of this.#heartbeats.values())
          heartbeat.expiresAt = performance.now() + TTL_MS + BEAT_MS;
      }
    }
  }

  async #beat(registry: Registry): Promise<void> {
    const heartbeats = await registry.post(this.self, TTL_MS);
    const now = performance.now();
    // A heartbeat that Redis has forgotten runs its time out here, so an emptied Redis moves no partition.
    for (const { member, remainingMs } of heartbeats)
      this.#heartbeats.set(member.id, { member, expiresAt: now + remainingMs });
    for (const [id, { member, expiresAt }] of this.#heartbeats) {
      if (expiresAt > now) continue;
      this.#heartbeats.delete(id);
      if (!member.withdrawn && this.members.some((known) => known.id === id)) this.#settledAt = now + SETTLE_MS;
    }
    const members = Array.from(this.#heartbeats.values(), ({ member }) => member).sort(byId);
    const phase = nextPhase(this.phase, members, this.evidence, now >= this.#settledAt);
    if (phase === this.phase && JSON.stringify(members) === JSON.stringify(this.members)) return;

    [this.members, this.phase] = [members, phase];
    this.#peers = members.filter(({ format }) => format === FORMAT_VERSION);
    if (this.self.serving !== (phase === "serving")) {
      this.self.serving = phase === "serving";
      this.refresh();
    }
    const shown = members.map(
      ({ address, roles, withdrawn, format }) => `${address} ${withdrawn ? "" : roles} format ${format}`,
    );
    this.logger.info({ members: shown, phase }, "members changed");
    for (const listener of [...this.#listeners]) listener();
  }
}
