import { createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { Packr } from "msgpackr";
import { pino } from "pino";
import { Client } from "undici";
import { expect, inject, onTestFinished, test } from "vitest";
import { locateStore } from "../../apps/cli/src/location.ts";
import { brokers } from "../../apps/cli/src/values.ts";
import { openStorage } from "../../apps/server/src/storage.ts";
import { until } from "../servers/process.ts";
import { makeCertificates } from "../support/certificates.ts";
import { cli } from "../support/cli.ts";
import { deploy, SPLIT, scratch } from "../support/deployment.ts";

const ROUTE = "/internal/v2/writer";
const TLS_IDENTITY = "statekeel-member";

/** The secret in the log, and a way to read the writer's key from Redis. */
async function secretsOf({ redis, namespace }) {
  const location = locateStore({ kafka: brokers(inject("kafka").address), redis: redis.url, namespace });
  const opening = { logger: pino({ level: "silent" }), signal: AbortSignal.timeout(60_000), existing: true };
  const { identity, registry, close } = await openStorage(location, opening);
  onTestFinished(close);
  const postedKey = () =>
    until("the writer posted its heartbeat", async () =>
      (await registry.post(undefined, 0)).find(({ member }) => member.roles.includes("writer")),
    ).then(({ member }) => member.linkKey ?? "");
  return { secret: identity.secret, postedKey };
}

const derive = (secret: string, linkKey: string, purpose: string) =>
  createHmac("sha256", secret)
    .update(linkKey + purpose)
    .digest();

async function handshake(origin: string, secret: string, linkKey: string, connect = {}) {
  const client = new Client(origin, { connect });
  const headers = { authorization: `Member ${derive(secret, linkKey, ROUTE).toString("base64url")}` };
  const body = new Packr().pack({ method: "handshake", partitionIndex: 0, above: -1 });
  return client
    .request({ method: "POST", path: ROUTE, headers, body })
    .then(
      ({ statusCode }) => statusCode,
      ({ code }) => code,
    )
    .finally(() => client.destroy());
}

test.each(["http", "https"])("a writer's link takes both the log's secret and its own key: %s", async (scheme) => {
  const tls = scheme === "https" && makeCertificates(scratch("tls"));
  const flags = ["--log-level", "debug", ...(tls ? ["--tls-cert", tls.cert, "--tls-key", tls.key] : [])];
  const store = await deploy({ ...SPLIT, partitions: 1, flags });
  const [api, writer] = store.servers;
  const { secret, postedKey } = await secretsOf(store);
  const [origin, key] = [`${scheme}://127.0.0.1:${writer.port}`, await postedKey()];

  const trust = tls ? { ca: readFileSync(tls.ca) } : {};
  expect(await handshake(origin, secret, "", trust)).toBe(401);
  expect(await handshake(origin, "", key, trust)).toBe(401);
  expect(await handshake(origin, secret, key, trust)).toBe(200);
  if (tls) {
    const shared = (linkKey: string) => ({
      ciphers: "TLS_AES_128_GCM_SHA256",
      pskCallback: () => ({ identity: TLS_IDENTITY, psk: derive(secret, linkKey, TLS_IDENTITY) }),
      checkServerIdentity: () => new Error("it showed a certificate"),
    });
    expect(await handshake(origin, secret, key, shared(""))).toMatch(/^ERR_SSL|ECONNRESET/);
    expect(await handshake(origin, secret, key, shared(key))).toBe(200);
  }

  const remote = ["--url", `${scheme}://127.0.0.1:${api.port}`, ...(tls ? ["--ca", tls.ca] : [])];
  const put = async (seq: number) =>
    (await cli(["state", "put", "k", String(seq), ...remote], { input: '{"state":1}' })).code;
  expect(await put(1)).toBe(0);
  await store.redis.call("flushall");
  expect([await put(2), await postedKey()]).toEqual([0, key]);

  const firstLog = writer.process.output;
  await writer.stop();
  await writer.start();
  expect(await put(3)).toBe(0);
  expect(await handshake(origin, secret, key, trust)).toBe(401);

  const statuses = await Promise.all([
    cli(["store", "status", ...remote]),
    cli(["status", "--json", ...store.flags]),
  ]);
  for (const { out } of statuses) expect(JSON.parse(out).members).toHaveLength(3);
  const shown = JSON.stringify([statuses, firstLog, store.servers.map(({ process }) => process.output)]);
  for (const hidden of [key, await postedKey()]) expect(shown).not.toContain(hidden);
});
