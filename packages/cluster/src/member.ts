import type { Format } from "@statekeel/schemas";

export const ROLES = ["api", "writer", "projector"] as const;
export type Role = (typeof ROLES)[number];

/** One process of a cluster. Every later format must keep these fields. */
export interface Member extends Format {
  /** Its host and the place where it listens, so that a restarted process replaces its own heartbeat. */
  id: string;
  /** Where others reach the process. */
  address: string;
  roles: readonly Role[];
  /** Whether it is stopping or cut off from Kafka, and so leaves its partitions to the others. */
  withdrawn: boolean;
  /** Whether the store has its format. If not, it writes nothing and answers nothing itself. */
  serving: boolean;
  /** Its half of the secret that a link to it needs. It must be shown nowhere. */
  linkKey: string;
}

export interface Heartbeat {
  member: Member;
  remainingMs: number;
}

/** Where the processes of a cluster meet. */
export interface Registry {
  /** Renews the heartbeat of `member`, if there is one, and returns all of them, recently expired ones included. */
  post(member: Member | undefined, ttlMs: number): Promise<Heartbeat[]>;
  /** Calls back soon after a member comes, goes or changes. A call may be lost. */
  onChange(listener: () => void): void;
  close(): Promise<void>;
}

export const offers = ({ roles, withdrawn }: Member, role: Role): boolean => !withdrawn && roles.includes(role);
export const byId = (a: Member, b: Member): number => (a.id < b.id ? -1 : 1);

/**
 * The members with a role share the partitions out in turn, in the order of their ids. During an upgrade, any
 * of them stands in for a writer or a projector that their format still lacks.
 */
export function assigneeAmong(
  members: readonly Member[],
  role: Role,
  index: number,
  upgrading: boolean,
): Member | undefined {
  const standsIn = upgrading && role !== "api" && !members.some(({ roles }) => roles.includes(role));
  const able = members.filter((member) => (standsIn ? !member.withdrawn : offers(member, role))).sort(byId);
  return able[index % able.length];
}
