import { once } from "node:events";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../servers/process.ts";
import { deploy, EMBEDDED, KAFKA } from "../support/deployment.ts";
import { range } from "../support/http.ts";

test("a burst of several times the memory budget is slowed down, and all that is acknowledged is stored", async () => {
  const { http, servers } = await deploy(KAFKA);
  const envelope = Buffer.from(JSON.stringify({ state: "x".repeat(4e6) }));
  const answers = await Promise.all(range(80).map((n) => http.send("PUT", `/v1/kv/p/a/${n}?seq=1`, envelope)));
  // How many wait too long depends on the machine.
  expect(answers.filter(({ status }) => ![200, 429, 503].includes(status))).toEqual([]);
  const listed = (await http.ok("state.list", { prefix: "" })).keys.map(({ key }) => key);
  for (const [n, { status }] of answers.entries()) {
    if (status !== 503) expect(listed.includes(`p/a/${n}`)).toBe(status === 200);
  }
  expect(listed.length).toBeGreaterThan(0);
  expect(servers[0].process.alive).toBe(true);
});

test("while the budget is spent a caller waits and then gets a 429, and it is served once there is room", async () => {
  const { http, servers } = await deploy(EMBEDDED);
  let admitted = 0;
  const hoarders = range(2).map(() => {
    const socket = connect(servers[0].port, "127.0.0.1").once("data", () => admitted++);
    const length = 64 * 2 ** 20 - 30_000;
    socket.write(
      `POST /v1/state.batch HTTP/1.1\r\nhost: localhost\r\nexpect: 100-continue\r\ncontent-length: ${length}\r\n\r\n`,
    );
    onTestFinished(() => void socket.destroy());
    return socket;
  });
  await until("both large requests began", () => admitted === 2);

  const refused = await http.put("k", 1);
  expect([refused.status, refused.body.code, refused.headers["retry-after"]]).toEqual([429, "overloaded", "1"]);
  const waiting = http.put("k", 2);
  hoarders[0].destroy();
  expect((await waiting).status).toBe(200);
  expect((await http.ok("state.history", { key: "k" })).versions).toHaveLength(1);
});

test("dropped pipelines and paused uploads of unstated length leave room for others", async () => {
  const { http, servers } = await deploy(EMBEDDED);
  const state = "x".repeat(7e6);
  await http.put("k", 1, state);
  const open = (text) => {
    const socket = connect(servers[0].port, "127.0.0.1");
    socket.write(text);
    onTestFinished(() => void socket.destroy());
    return socket;
  };
  for (const _ of range(4)) {
    const socket = open("GET /v1/kv/k HTTP/1.1\r\nhost: localhost\r\n\r\n".repeat(8));
    await once(socket, "readable");
    socket.destroy();
  }
  const chunk = `8000\r\n${" ".repeat(0x8000)}\r\n`;
  for (const _ of range(3))
    open(`POST /mcp HTTP/1.1\r\nhost: localhost\r\ntransfer-encoding: chunked\r\n\r\n${chunk}`);
  for (const _ of range(3)) expect((await http.stateOf("k")) === state).toBe(true);
  expect((await http.call("state.batch", `{"ops":[]}${" ".repeat(60e6)}`)).status).toBe(200);
});

test("batches that together outgrow the budget all finish", async () => {
  const { http } = await deploy(EMBEDDED);
  await http.put("k", 1, "x".repeat(1e6));
  await http.put("k", 2);
  const ops = range(1000).map((n) => ({ op: "get", key: "k", seq: n < 10 ? 1 : 2 }));
  const batches = await Promise.all(range(9).map(() => http.ok("state.batch", { ops })));
  expect(batches.flatMap(({ results }) => results.filter(({ ok }) => !ok))).toEqual([]);
});
