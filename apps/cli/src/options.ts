import { type Command, Option } from "commander";
import {
  brokers,
  duration,
  historyRule,
  httpOrigin,
  integerFrom,
  keyKind,
  namespace,
  oneOf,
  pathOnDisk,
  several,
  yesOrNo,
} from "./values.ts";

/** Every flag has a variable: `--log-level` is `STATEKEEL_LOG_LEVEL`. An empty variable counts as unset. */
export function flag<T>(flags: string, description: string, parse?: (text: string, before: T) => T): Option {
  const option = new Option(flags, description);
  const variable = `STATEKEEL_${option.name().toUpperCase().replaceAll("-", "_")}`;
  // Kubernetes sets STATEKEEL_PORT=tcp://… in every pod beside a Service named statekeel.
  if (process.env[variable] === "" || (option.name() === "port" && process.env[variable]?.startsWith("tcp://")))
    delete process.env[variable];
  option.env(variable);
  return parse ? option.argParser(parse) : option;
}

function addAll(command: Command, options: Option[]): Command {
  for (const option of options) command.addOption(option);
  return command;
}

export interface StoreOptions {
  data?: string;
  kafka?: { host: string; port: number }[];
  redis?: string;
  namespace?: string;
  partitions?: number;
  kafkaFlush: boolean;
  kafkaTls?: boolean;
  kafkaCa?: string;
  kafkaCert?: string;
  kafkaKey?: string;
  kafkaSasl?: "plain" | "scram-sha-256" | "scram-sha-512";
  kafkaUser?: string;
  kafkaPassword?: string;
  kafkaPasswordFile?: string;
  redisCa?: string;
  redisCert?: string;
  redisKey?: string;
  redisSentinelPassword?: string;
  maxEnvelopeBytes?: number;
  logLevel: string;
}

function tlsFlags(server: string): Option[] {
  return [
    flag(`--${server}-ca <file>`, "trust these authorities (PEM) instead of the usual ones"),
    flag(`--${server}-cert <file>`, "a client certificate (PEM), for mutual TLS"),
    flag(`--${server}-key <file>`, "its key (PEM)"),
  ];
}

/** The flags that say where a store is. */
export function addStoreOptions(command: Command): Command {
  return addAll(command, [
    flag("--data <dir>", "embedded: keep the log and views in this folder (default: ./statekeel-data)", pathOnDisk),
    flag("--kafka <host:port,...>", "keep the log in Kafka", brokers),
    flag("--redis <url>", "keep the views in Redis, such as redis://localhost:6379"),
    flag("--kafka-tls <true|false>", "reach Kafka over TLS; implied by --kafka-ca or --kafka-cert", yesOrNo),
    ...tlsFlags("kafka"),
    flag(
      "--kafka-sasl <mechanism>",
      "plain, scram-sha-256 or scram-sha-512",
      oneOf(["plain", "scram-sha-256", "scram-sha-512"]),
    ),
    flag("--kafka-user <name>", "the SASL user"),
    flag("--kafka-password <password>", "its password; prefer the variable or the file"),
    flag("--kafka-password-file <file>", "a file that holds its password"),
    ...tlsFlags("redis"),
    flag("--redis-sentinel-password <password>", "the sentinels' own password; prefer the variable"),
    flag("--namespace <name>", "prefix of topics and Redis keys (default: statekeel)", namespace),
    flag(
      "--partitions <n>",
      "partitions per topic, fixed at creation (default: one per broker)",
      integerFrom(1, 256),
    ),
    flag("--kafka-flush <true|false>", "false trusts three replicas instead of a sync per append", yesOrNo).default(
      true,
    ),
    flag(
      "--max-envelope-bytes <n>",
      "the largest envelope (default: 8 MiB less 64 KiB)",
      integerFrom(1024, 32 * 2 ** 20),
    ),
    flag(
      "--log-level <level>",
      "debug, info, warn, error or silent",
      oneOf(["debug", "info", "warn", "error", "silent"]),
    ).default("info"),
  ]);
}

export interface ServeOptions extends StoreOptions {
  port: number;
  host: string;
  tokens?: string;
  tlsCert?: string;
  tlsKey?: string;
  clientTimeout: number;
  role?: ("api" | "writer" | "projector")[];
  advertise?: string;
  latestOnly?: string[];
  retainHistory?: { kind: string | undefined; ageMs: number }[];
  retainTasks?: number;
  retainCalls?: number;
  eraseWithin: number;
  stopDelay?: number;
}

export function addServeOptions(command: Command): Command {
  addAll(command, [
    flag("--port <port>", "the port to listen on; 0 picks a free one", integerFrom(0, 65_535)).default(8080),
    flag("--host <address>", "the address to listen on").default("127.0.0.1"),
    flag("--tokens <file>", "who may do what; required off loopback (see statekeel token)", pathOnDisk),
    flag("--tls-cert <file>", "serve HTTPS with this certificate chain (PEM)", pathOnDisk),
    flag("--tls-key <file>", "its key (PEM)", pathOnDisk),
    flag("--client-timeout <time>", "drop a client that stalls for this long", duration).default(30_000, "30s"),
    flag(
      "--role <role>",
      "run only this role: api, writer or projector (repeatable)",
      several(oneOf(["api", "writer", "projector"])),
    ),
    flag("--advertise <url>", "where other processes reach this one (default: its host and port)", httpOrigin),
    flag(
      "--stop-delay <time>",
      "after SIGTERM, serve on while not ready (default: 1s if another API runs)",
      duration,
    ),
    flag(
      "--retain-history <[kind=]age>",
      "purge versions superseded, and keys deleted, this long ago (repeatable)",
      several(historyRule),
    ),
    flag("--retain-tasks <age>", "purge terminal tasks last updated this long ago, such as 30d", duration),
    flag("--retain-calls <age>", "purge tool calls made this long ago, such as 365d", duration),
    flag(
      "--latest-only <kind>",
      "keys of this kind keep no history, like those of cred (repeatable)",
      several(keyKind),
    ),
    flag("--erase-within <time>", "how soon purged bytes should leave the disks", duration).default(
      86_400_000,
      "24h",
    ),
  ]);
  return addStoreOptions(command);
}
