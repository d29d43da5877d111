import { resolve } from "node:path";
import { type ConnectionOptions, createSecureContext } from "node:tls";
import { FatalError, messageOf } from "@statekeel/base";
import type { KafkaSettings } from "@statekeel/log";
import { parseRedisUrl } from "@statekeel/redis";
import { ENVELOPE_BYTES_DEFAULT, WRAPPING_BYTES } from "@statekeel/schemas";
import type { Location } from "@statekeel/server/config";
import type { StoreOptions } from "./options.ts";
import { readSetting } from "./setting-file.ts";

function tlsFrom(
  server: string,
  files: Record<"ca" | "cert" | "key", string | undefined>,
): ConnectionOptions | undefined {
  const given = Object.entries(files).flatMap(([name, path]) =>
    path ? [[name, readSetting(`--${server}-${name}`, path)]] : [],
  );
  if (given.length === 0) return undefined;
  const tls: Partial<typeof files> = Object.fromEntries(given);
  if (!files.cert !== !files.key) throw new FatalError(`--${server}-cert and --${server}-key go together.`);
  if (tls.ca?.includes("-----BEGIN CERTIFICATE-----") === false)
    throw new FatalError(`--${server}-ca holds no PEM certificate.`);
  try {
    return { secureContext: createSecureContext(tls) };
  } catch (error) {
    throw new FatalError(
      `--${server}-cert and --${server}-key must be a PEM certificate and its key (${messageOf(error)}).`,
    );
  }
}

function saslFrom({ kafkaSasl, kafkaUser, kafkaPassword, kafkaPasswordFile }: StoreOptions): KafkaSettings["sasl"] {
  const password = kafkaPasswordFile ? readSetting("--kafka-password-file", kafkaPasswordFile) : kafkaPassword;
  if (kafkaSasl && kafkaUser && password) return { mechanism: kafkaSasl, username: kafkaUser, password };
  if (!kafkaSasl && !kafkaUser && !password) return undefined;
  throw new FatalError("--kafka-sasl, --kafka-user and --kafka-password (or --kafka-password-file) go together.");
}

/** Checks the flags against each other, and reads the files that they name. */
export function locateStore(options: StoreOptions): Location {
  const { data, kafka: brokers, redis, partitions } = options;
  if (!brokers) {
    if (redis !== undefined) throw new FatalError("--redis needs --kafka, for the log.");
    if (options.namespace)
      throw new FatalError("--namespace needs --kafka and --redis. An embedded store has its own --data.");
    if (data === "") throw new FatalError("--data must name a folder.");
    return { folder: resolve(data ?? "statekeel-data"), partitions };
  }
  if (data !== undefined) throw new FatalError("--data is for an embedded store, so it cannot go with --kafka.");
  if (!redis) throw new FatalError("--kafka needs --redis, for the views.");

  const { namespace = "statekeel", maxEnvelopeBytes = ENVELOPE_BYTES_DEFAULT } = options;
  const target = parseRedisUrl(redis);
  const redisTls = tlsFrom("redis", { ca: options.redisCa, cert: options.redisCert, key: options.redisKey });
  if (redisTls && !target.tls)
    throw new FatalError("--redis-ca, --redis-cert and --redis-key need a --redis that begins with rediss.");
  const kafkaTls = tlsFrom("kafka", { ca: options.kafkaCa, cert: options.kafkaCert, key: options.kafkaKey });
  return {
    kafka: {
      brokers,
      namespace,
      partitions,
      flush: options.kafkaFlush,
      appendBytesMin: maxEnvelopeBytes + WRAPPING_BYTES,
      tls: kafkaTls ?? (options.kafkaTls ? {} : undefined),
      sasl: saslFrom(options),
    },
    redis: { target, namespace, tls: redisTls, sentinelPassword: options.redisSentinelPassword },
  };
}
