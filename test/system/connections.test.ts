import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AclOperationTypes, AclPermissionTypes, AclResourceTypes, ResourcePatternTypes } from "kafkajs";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startKafka } from "../servers/kafka.ts";
import { freePort, Process, removeFolder, scratchFolder, until } from "../servers/process.ts";
import { type RedisServer, redisProgram, startRedis } from "../servers/redis.ts";
import { overriding, statekeel } from "../servers/statekeel.ts";
import { kafkaAdmin, SAFE_TOPIC } from "../support/admin.ts";
import { makeCertificates } from "../support/certificates.ts";
import { KAFKA, prepare } from "../support/deployment.ts";
import { Http, range } from "../support/http.ts";

const folder = scratchFolder("connections");
const pki = makeCertificates(folder);
const stranger = makeCertificates(folder, "stranger");
afterAll(() => removeFolder(folder));

/** Starts a process with these flags over the usual ones, and stores and reads through it. */
async function works(store, flags) {
  const server = await (await store.server(...flags)).start();
  const http = new Http(server.url);
  const state = "x".repeat(100_000);
  for (const n of range(6)) expect((await http.put(`p/a${n}/run/1`, 1, state)).status).toBe(200);
  expect((await http.stateOf("p/a1/run/1")) === state).toBe(true);
  expect((await http.ok("state.list", { prefix: "" })).keys).toHaveLength(6);
  return { server, http };
}

async function refusal(store, flags) {
  const { process } = (await store.server(...flags)).launch();
  await process.says(/cannot start/);
  expect([await process.exited, process.output.includes("SECRET")]).toEqual([1, false]);
  return process.output;
}

describe("Kafka", () => {
  const ports = {};
  let kafka;
  beforeAll(async () => {
    for (const name of ["TLS", "MUTUAL", "SASL"]) ports[name] = await freePort();
    const jaas = (module, rest = "") => `org.apache.kafka.common.security.${module} required ${rest};`;
    const settings = async ({ port, peerPort, controllerPort }) => ({
      listeners: Object.entries({ CLIENT: port, PEER: peerPort, CONTROLLER: controllerPort, ...ports })
        .map(([name, at]) => `${name}://127.0.0.1:${at}`)
        .join(),
      "listener.security.protocol.map":
        "CLIENT:PLAINTEXT,PEER:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SSL,MUTUAL:SSL,SASL:SASL_SSL",
      "ssl.keystore.type": "PEM",
      "ssl.keystore.location": pki.both,
      "ssl.truststore.type": "PEM",
      "ssl.truststore.location": pki.ca,
      "listener.name.mutual.ssl.client.auth": "required",
      "listener.name.sasl.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
      "listener.name.sasl.plain.sasl.jaas.config": jaas(
        "plain.PlainLoginModule",
        'user_keel="pass word" user_limited="limited"',
      ),
      "listener.name.sasl.scram-sha-256.sasl.jaas.config": jaas("scram.ScramLoginModule"),
      "listener.name.sasl.scram-sha-512.sasl.jaas.config": jaas("scram.ScramLoginModule"),
      "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
      "super.users": "User:ANONYMOUS;User:CN=test;User:keel",
    });
    const format = [256, 512].flatMap((bits) => [
      "--add-scram",
      `SCRAM-SHA-${bits}=[name=keel,password=pass word]`,
    ]);
    kafka = await startKafka({ settings, format, quickStart: true });
  });
  afterAll(() => kafka.stop());

  const at = (listener) => ["--kafka", `127.0.0.1:${ports[listener]}`, "--kafka-ca", pki.ca];
  const sasl = (mechanism, user, password) => [
    ...at("SASL"),
    "--kafka-sasl",
    mechanism,
    "--kafka-user",
    user,
    "--kafka-password",
    password,
  ];

  test("with TLS, and with mutual TLS", async () => {
    await works(await prepare(KAFKA), at("TLS"));
    await works(await prepare(KAFKA), [...at("MUTUAL"), "--kafka-cert", pki.cert, "--kafka-key", pki.key]);
    const store = await prepare(KAFKA);
    expect(await refusal(store, overriding(at("TLS"), ["--kafka-ca", stranger.ca]))).toMatch(
      /certificate.*Check --kafka-ca/,
    );
    expect(await refusal(store, at("MUTUAL"))).toMatch(/certificate.*--kafka-cert/s);
  });

  test.each(["plain", "scram-sha-256", "scram-sha-512"])("with SASL %s", async (mechanism) => {
    const file = join(folder, "password");
    writeFileSync(file, "\ufeffpass word\r\n");
    const store = await prepare(KAFKA);
    expect(await refusal(store, sasl(mechanism, "keel", "SECRET"))).toMatch(/refused us.*Check --kafka-sasl/s);
    await works(store, [...sasl(mechanism, "keel", "overridden"), "--kafka-password-file", file]);
  });

  test("with topics made beforehand, as a user who may only read, write and describe them", async () => {
    const store = await prepare(KAFKA);
    const flags = sasl("plain", "limited", "limited");
    expect(await refusal(store, flags)).toMatch(/Give the user the rights/);

    const operator = await kafkaAdmin(kafka.address);
    const acl = ["READ", "WRITE", "DESCRIBE_CONFIGS"].map((operation) => ({
      resourceType: AclResourceTypes.TOPIC,
      resourceName: `${store.namespace}.`,
      resourcePatternType: ResourcePatternTypes.PREFIXED,
      principal: "User:limited",
      host: "*",
      operation: AclOperationTypes[operation],
      permissionType: AclPermissionTypes.ALLOW,
    }));
    await operator.admin.createAcls({ acl });
    const topics = ["envelopes", "tasks", "calls"].map((stream) => `${store.namespace}.${stream}`);
    for (const topic of topics) await operator.create(topic, SAFE_TOPIC, 2);
    expect(await refusal(store, flags)).toMatch(/Set its max.compaction.lag.ms to 43200000 or less/);
    for (const topic of topics) await operator.alter(topic, { "max.compaction.lag.ms": 3_600_000 });
    await works(store, flags);
  });
});

describe("Redis", () => {
  const started = async (flags) => {
    const redis = await startRedis(flags);
    onTestFinished(() => redis.stop());
    return redis;
  };

  test("with mutual TLS, as an ACL user with the rights that the manual lists", async () => {
    const port = await freePort();
    const redis = await started([
      "--tls-port",
      String(port),
      "--tls-cert-file",
      pki.cert,
      "--tls-key-file",
      pki.key,
      "--tls-ca-cert-file",
      pki.ca,
    ]);
    const store = await prepare(KAFKA);
    const manual = readFileSync(new URL("../../docs/settings.md", import.meta.url), "utf8");
    const rights = /^ACL SETUSER \S+ on >\S+ (.*)$/m
      .exec(manual)[1]
      .replaceAll("statekeel:", `${store.namespace}:`)
      .split(" ");
    await redis.call("acl", "setuser", "keel", "on", ">p@ss/word", ...rights);
    await redis.call(
      "acl",
      "setuser",
      "narrow",
      "on",
      ">SECRET",
      ...rights.filter((right) => !right.startsWith("&")),
    );
    const as = (credentials, ca = pki.ca) => [
      "--redis",
      `rediss://${credentials}@localhost:${port}/2`,
      "--redis-ca",
      ca,
      "--redis-cert",
      pki.cert,
      "--redis-key",
      pki.key,
    ];

    expect(await refusal(store, as("keel:SECRET", stranger.ca))).toMatch(/TLS with Redis.*Check --redis-ca/);
    expect(await refusal(store, as("narrow:SECRET"))).toMatch(/NOPERM.*Give the user the rights/);
    const flags = as("keel:p%40ss%2Fword");
    await works(store, flags);
    for (const name of ["rebuild", "check", "status"]) {
      const running = statekeel([name, ...overriding(store.flags, flags)]);
      expect(await running.exited, running.output).toBe(0);
    }
    expect(String(await redis.call("info", "keyspace"))).toContain("db2:");
  });

  test("with Sentinel, through a failover", async () => {
    const primary = await started(["--repl-diskless-sync-delay", "0"]);
    const replica = await started(["--replicaof", "127.0.0.1", String(primary.port)]);
    await replica.process.says(/sync: Finished with success/);
    const [port, file] = [await freePort(), join(folder, "sentinel.conf")];
    writeFileSync(
      file,
      `port ${port}\nbind 127.0.0.1\nrequirepass watch\nsentinel monitor views 127.0.0.1 ${primary.port} 1\nsentinel down-after-milliseconds views 1000\nsentinel failover-timeout views 3000\n`,
    );
    const sentinel = new Process(redisProgram(), [file, "--sentinel"]);
    onTestFinished(async () => void (await sentinel.stop()));
    await sentinel.says(/\+slave/);

    const url = `redis+sentinel://127.0.0.1:${await freePort()},127.0.0.1:${port}/views`;
    const { http } = await works(await prepare(KAFKA), ["--redis", url, "--redis-sentinel-password", "watch"]);
    await primary.kill();
    await until("a put was stored", async () => (await http.put("after", 1)).status === 200);
    expect((await http.ok("state.list", { prefix: "" })).keys).toHaveLength(7);
  });

  test("with Cluster, through a node that restarts empty", async () => {
    const nodes: RedisServer[] = [];
    const buses = [];
    for (const index of range(3)) {
      buses.push(await freePort());
      nodes.push(await started(["--cluster-enabled", "yes", "--cluster-port", String(buses[index])]));
      await nodes[index].call("cluster", "addslotsrange", index * 5462, Math.min(16_383, index * 5462 + 5461));
      await nodes[index].call("cluster", "meet", "127.0.0.1", nodes[0].port, buses[0]);
    }
    for (const node of nodes)
      await until("the cluster formed", async () =>
        String(await node.call("cluster", "info")).includes("cluster_state:ok"),
      );

    const store = await prepare({ ...KAFKA, partitions: 3 });
    expect(await refusal(store, ["--redis", nodes[0].url])).toContain("redis+cluster://");
    const flags = ["--redis", `redis+cluster://${nodes.map(({ port }) => `127.0.0.1:${port}`)}`];
    const { http } = await works(store, flags);
    for (const node of nodes) expect(await node.call("dbsize")).toBeGreaterThan(0);
    const rebuilding = statekeel(["rebuild", ...overriding(store.flags, flags)]);
    expect(await rebuilding.exited, rebuilding.output).toBe(0);

    await nodes[1].kill();
    await nodes[1].start();
    const listed = await until(
      "a list was answered",
      async () => (await http.call("state.list", { prefix: "" })).body.keys,
    );
    expect(listed).toHaveLength(6);
    await until("every view answered", async () => (await http.call("purges.list", {})).status === 200);
  });
});
