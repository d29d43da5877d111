import { cpSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "undici";
import { expect, onTestFinished, test } from "vitest";
import { statekeel } from "../servers/statekeel.ts";
import { makeCertificates } from "../support/certificates.ts";
import { deploy, KAFKA, SPLIT, scratch } from "../support/deployment.ts";

test("every role serves TLS, the API reaches its writer without a certificate for it, and a new one is taken up", async () => {
  const folder = scratch("tls");
  const [first, second] = ["first", "second"].map((name) => makeCertificates(folder, name));
  const store = await deploy({ ...SPLIT, flags: ["--tls-cert", first.cert, "--tls-key", first.key] });
  const [api] = store.servers;
  const put = async (ca: string, seq: number) => {
    const client = new Client(`https://localhost:${api.port}`, { connect: { ca: readFileSync(ca) } });
    const request = client.request({ method: "PUT", path: `/v1/kv/k?seq=${seq}`, body: '{"state":1}' });
    return request
      .then(
        ({ statusCode }) => statusCode,
        ({ code }) => code,
      )
      .finally(() => client.destroy());
  };
  expect([await put(first.ca, 1), await put(second.ca, 2)]).toEqual([200, "UNABLE_TO_VERIFY_LEAF_SIGNATURE"]);

  cpSync(second.cert, first.cert);
  await api.process.says(/must be a PEM certificate and its key/);
  expect(await put(first.ca, 2)).toBe(200);
  cpSync(second.key, first.key);
  await api.process.until("it served the new certificate", async () => (await put(second.ca, 3)) === 200);
});

test("a client that stalls is dropped, and one that waits for the store is not", async () => {
  const store = await deploy({ ...KAFKA, flags: ["--client-timeout", "1s"] });
  const [server] = store.servers;
  await store.http.put("large", 1, "x".repeat(7e6));
  const open = (text: string) => {
    const socket = connect(server.port, "127.0.0.1").on("error", () => {});
    onTestFinished(() => void socket.destroy());
    socket.write(text);
    return socket;
  };
  const closed = (socket) => new Promise((resolve) => socket.resume().on("close", resolve));
  const head = "POST /v1/state.put HTTP/1.1\r\nhost: localhost\r\n";
  const deaf = open("GET /v1/kv/large HTTP/1.1\r\nhost: localhost\r\n\r\n".repeat(4));
  const trickling = open(head);
  const drip = setInterval(() => trickling.write("x: y\r\n"), 200);
  onTestFinished(() => clearInterval(drip));
  await Promise.all([open(""), open(head), open(`${head}content-length: 9\r\n\r\n{`), trickling].map(closed));

  await store.redis.kill();
  const held = store.http.call("state.get", { key: "k" });
  await sleep(3000);
  await store.redis.start();
  expect((await held).status).toBe(404);
  await closed(deaf);
  expect(deaf.bytesRead).toBeLessThan(28e6);
});

test("the variable that Kubernetes sets for a Service named statekeel is not taken for a port", async () => {
  const refused = statekeel(["serve", "--redis", "redis://localhost"], { STATEKEEL_PORT: "tcp://10.96.0.7:8080" });
  await refused.exited;
  expect(refused.output).toMatch(/--redis needs --kafka/);
});
