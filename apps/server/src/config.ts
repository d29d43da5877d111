import type { Keyring, Policy, Retention } from "@statekeel/api";
import type { Role } from "@statekeel/cluster";
import type { Certificate } from "@statekeel/http";
import type { KafkaSettings } from "@statekeel/log";
import type { RedisSettings } from "@statekeel/redis";
import type { Reloading } from "./reloading.ts";

/** Where a store is, and how to get in. */
export type Location =
  { folder: string; partitions: number | undefined } | { kafka: KafkaSettings; redis: RedisSettings };

export interface RoleSettings {
  policy: Policy;
  retention: Retention;
  eraseWithinMs: number;
}

/** All that one process of a store needs to know. */
export interface ServerConfig extends RoleSettings {
  location: Location;
  roles: readonly Role[];
  host: string;
  port: number;
  /** Where other processes reach this one, if not at its host and port. */
  advertise: string | undefined;
  clientTimeoutMs: number;
  stopDelayMs: number | undefined;
  tokens: Reloading<Keyring> | undefined;
  certificate: Reloading<Certificate> | undefined;
  logLevel: string;
  release: string;
}
