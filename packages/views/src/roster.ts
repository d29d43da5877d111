import { Backoff, Bell, type Logger, pause } from "@statekeel/base";

export const ROLES = ["api", "writer", "projector"] as const;
export type Role = (typeof ROLES)[number];

export interface Member {
  /** Its host and the place where it listens, so that a restarted process takes over its own lease. */
  id: string;
  /** Where others reach the process. */
  address: string;
  roles: readonly Role[];
  /** A writer's half of the secret that its link needs. It is posted with the lease, and must be shown nowhere. */
  linkKey?: string | undefined;
}

export interface Lease {
  member: Member;
  remainingMs: number;
}

export interface Board {
  /** Renews the lease of `member`, if there is one, and returns all the leases, recently ended ones included. */
  post(member: Member | undefined, leaseMs: number): Promise<Lease[]>;
  /** Calls back soon after a member comes, goes or changes. News may be lost. */
  onNews(listener: () => void): void;
}

/** A dead process keeps its partitions for at most `LEASE_MS + BEAT_MS`. */
const LEASE_MS = 1800;
const BEAT_MS = 500;
/** Paces beats when news never stops. */
const NEWS_MS = 20;

/** The members with a role share the partitions out in turn, in the order of their ids. */
export function ownerAmong(members: readonly Member[], role: Role, index: number): Member | undefined {
  const able = members.filter(({ roles }) => roles.includes(role)).sort(byId);
  return able[index % able.length];
}

const byId = (a: Member, b: Member): number => (a.id < b.id ? -1 : 1);

/**
 * Who should own each partition, as far as this process knows.
 * This serves progress only. Members may disagree for a moment, and safety never rests on it.
 */
export class Roster {
  readonly #leases = new Map<string, { member: Member; endsAt: number }>();
  readonly #listeners = new Set<() => void>();
  readonly #news = new Bell();
  #members: Member[];
  #offered: readonly Role[];
  #heard = false;
  #beating: Promise<void> | undefined;
  #stopped = false;

  constructor(
    readonly self: Member,
    private readonly board: Board | undefined,
    private readonly logger: Logger,
  ) {
    this.#offered = self.roles;
    this.#members = [self];
  }

  get members(): readonly Member[] {
    return this.#members;
  }

  /** `self` when it is this process. A process that has withdrawn keeps a role that nobody else has. */
  ownerOf(role: Role, index: number): Member | undefined {
    const owner =
      ownerAmong(this.#members, role, index) ?? (this.self.roles.includes(role) ? this.self : undefined);
    return owner?.id === this.self.id ? this.self : owner;
  }

  owns(role: Role, index: number): boolean {
    return this.ownerOf(role, index) === this.self;
  }

  onChange(listener: () => void): void {
    this.#listeners.add(listener);
  }

  async join(): Promise<void> {
    if (!this.board) return;
    await this.#beat(this.board);
    this.board.onNews(() => this.refresh());
    this.#beating = this.#keepBeating(this.board);
  }

  /** Asks for the leases now, rather than at the next beat. */
  refresh(): void {
    this.#heard = true;
    this.#news.ring();
  }

  /** Hands this process's partitions to the others, or asks for its share again. */
  async offer(willing: boolean): Promise<void> {
    this.#offered = willing ? this.self.roles : [];
    if (this.board) await this.#beat(this.board).catch(() => {});
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.refresh();
    await this.#beating;
  }

  async #keepBeating(board: Board): Promise<void> {
    const backoff = new Backoff(this.logger, "renew the lease in Redis");
    while (!this.#stopped) {
      await (this.#heard ? pause(NEWS_MS) : this.#news.wait(BEAT_MS));
      this.#heard = false;
      if (this.#stopped) return;
      try {
        await this.#beat(board);
        backoff.succeeded();
      } catch (error) {
        // Without news everyone keeps their partitions, for a whole lease after Redis is back.
        await backoff.failed(error);
        for (const lease of this.#leases.values()) lease.endsAt = performance.now() + LEASE_MS + BEAT_MS;
      }
    }
  }

  async #beat(board: Board): Promise<void> {
    const leases = await board.post({ ...this.self, roles: this.#offered }, LEASE_MS);
    const now = performance.now();
    // A lease that Redis has forgotten runs its time out here, so an emptied Redis moves no partition.
    for (const { member, remainingMs } of leases)
      this.#leases.set(member.id, { member, endsAt: now + remainingMs });
    for (const [id, { endsAt }] of this.#leases) if (endsAt <= now) this.#leases.delete(id);

    const members = Array.from(this.#leases.values(), ({ member }) => member);
    members.sort(byId);
    if (JSON.stringify(members) === JSON.stringify(this.#members)) return;
    this.#members = members;
    this.logger.info({ members: members.map(({ address, roles }) => `${address} ${roles}`) }, "members changed");
    for (const listener of this.#listeners) listener();
  }
}
