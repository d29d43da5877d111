import { once } from "node:events";
import { statSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { prepareKafka } from "../servers/kafka.ts";
import { freePort } from "../servers/process.ts";
import { RedisServer } from "../servers/redis.ts";
import { overriding, Server, statekeel } from "../servers/statekeel.ts";
import { BACKENDS, deploy, EMBEDDED, scratch } from "../support/deployment.ts";
import { Http } from "../support/http.ts";

const REAL = ["--kafka", "127.0.0.1:1", "--redis", "redis://127.0.0.1:1"];

test.each([
  [["--port", "http"], {}, /--port.*whole number from 0 to 65535/],
  [[], { STATEKEEL_PARTITIONS: "0" }, /STATEKEEL_PARTITIONS.*from 1 to 256/],
  [["--prot", "1"], {}, /unknown option '--prot'/],
  [["--kafka", "localhost"], {}, /HOST:PORT/],
  [["--kafka", "localhost:9092"], {}, /--kafka needs --redis/],
  [["--redis", "redis://localhost"], {}, /--redis needs --kafka/],
  [["--kafka", "localhost:9092", "--redis", "user:SECRET@host"], {}, /--redis must be a URL/],
  [[...REAL, "--data", "x"], {}, /cannot go with --kafka/],
  [[...REAL, "--namespace", "a{b}"], {}, /letters, digits/],
  [[...REAL, "--role", "reader"], {}, /one of api, writer, projector/],
  [["--retain-tasks", "30"], {}, /with a unit/],
  [["--erase-within", "0s"], {}, /a second or more/],
  [[], { STATEKEEL_RETAIN_HISTORY: "run=1d,run=2d" }, /two rules for the same keys/],
  [["--role", "api"], {}, /--role needs --kafka/],
  [["--host", "0.0.0.0"], {}, /not loopback/],
])("settings are checked at start: %j %j", async (flags, env, cause) => {
  const refused = statekeel(["serve", ...flags], env);
  expect(await refused.exited).toBe(2);
  expect(refused.output).toMatch(cause);
  expect(refused.output).not.toContain("SECRET");
});

test("an embedded store refuses a second process, a taken port and another partition count", async () => {
  const store = await deploy(EMBEDDED);
  const [first] = store.servers;
  const refusal = async (...flags) => {
    const refused = statekeel(["serve", ...overriding(["--port", "0"], flags)]);
    expect(await refused.exited).toBe(1);
    return refused.output;
  };
  expect(await refusal("--data", store.folder)).toContain(`in use by process ${first.process.child.pid}`);
  expect(await refusal("--data", scratch("other"), "--port", String(first.port))).toMatch(/Port \d+ .* is in use/);
  writeFileSync(join(store.folder, "file"), "");
  expect(await refusal("--data", join(store.folder, "file"))).toMatch(/Cannot use .* for data/);
  expect((await store.http.put("k", 1)).status).toBe(200);
  await store.kill();
  expect(await refusal("--data", store.folder, "--partitions", "2")).toMatch(/created with 1/);
  expect(statSync(join(store.folder, "log.mdb")).mode & 0o077).toBe(0);
});

test("settings come from variables, and logs are JSON when not on a terminal", async () => {
  const folder = scratch("data");
  const server = statekeel(["serve"], { STATEKEEL_DATA: folder, STATEKEEL_PORT: "0", STATEKEEL_KAFKA: "" });
  onTestFinished(async () => void (await server.stop()));
  const line = JSON.parse((await server.says(/^.*ready at.*$/m))[0]);
  expect(line).toMatchObject({ level: "info", msg: expect.stringContaining(folder) });
  expect((await new Http(line.url).send("GET", "/readyz")).status).toBe(200);
});

test.each(BACKENDS)("SIGTERM finishes the request in hand, and exits with 0: $name", async (shape) => {
  const store = await deploy(shape);
  const [server] = store.servers;
  const body = '{"key":"k","seq":1,"state":{"state":"late"}}';
  const socket = connect(server.port, "127.0.0.1");
  socket.write(
    `POST /v1/state.put HTTP/1.1\r\nhost: localhost\r\nexpect: 100-continue\r\ncontent-length: ${body.length}\r\n\r\n`,
  );
  await once(socket, "data");
  const exited = server.stop("SIGTERM");
  await server.process.says(/stopping/);
  socket.write(body);
  expect(String((await once(socket, "data"))[0])).toMatch(/^HTTP\/1.1 200/);
  expect(await exited).toBe(0);
  await store.crash();
  expect(await store.http.stateOf("k")).toBe("late");
});

test("started before Kafka and Redis, it says what it waits for, and then serves", async () => {
  const kafka = await prepareKafka({ quickStart: true });
  const redis = new RedisServer(await freePort());
  const flags = ["--kafka", kafka.address, "--redis", redis.url];
  const [server, impatient] = [
    new Server(await freePort(), flags).launch(),
    new Server(await freePort(), flags).launch(),
  ];
  onTestFinished(
    async () => void (await Promise.all([server.stop(), impatient.stop(), kafka.stop(), redis.stop()])),
  );
  await server.process.says(/waiting to reach Kafka/);
  await server.process.says(/waiting to reach Redis/);
  const http = new Http(server.url);
  expect([(await http.send("GET", "/healthz")).status, (await http.send("GET", "/readyz")).status]).toEqual([
    200, 503,
  ]);
  await impatient.process.says(/waiting/);
  expect(await impatient.stop("SIGTERM")).toBe(0);

  await Promise.all([kafka.brokers[0].start(), redis.start()]);
  await server.process.says(/ready at/);
  expect((await http.put("k", 1)).status).toBe(200);

  // The same process recovers from a broker that was killed.
  await kafka.brokers[0].stop();
  await kafka.brokers[0].start();
  await server.process.until("it took a put", async () => (await http.put("k", 2)).status === 200);
  expect(await http.stateOf("k", { seq: 1 })).toBe("k@1");
});
