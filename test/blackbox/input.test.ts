import { request } from "node:http";
import { describe, expect, test } from "vitest";
import { BACKENDS, deploy } from "../support/deployment.ts";
import { range } from "../support/http.ts";

const put = (fields) => `{"key":"k",${fields}}`;
const GOOD = '"state":{"state":1}';

const BAD_BODIES = [
  ["state.put", '{"key":"k","seq":1,"state":{"state":"SECRET', /not valid JSON.*closing quote/],
  ["state.put", put(`"seq":1,"state":{"state":[1,]}`), /not valid JSON.*at byte 39/],
  ["state.put", `${put(`"seq":1,${GOOD}`)} x`, /end of the body/],
  ["state.put", Buffer.from(put('"seq":1,"state":{"state":"\xff"}'), "latin1"), /not valid UTF-8/],
  ["state.put", "[]", /must be a JSON object/],
  ["state.put", "", /"key" is missing/],
  ["state.put", `{"key":7,"seq":1,${GOOD}}`, /"key" must be a string/],
  ["state.put", `{"key":"","seq":1,${GOOD}}`, /"key" must not be empty/],
  ["state.put", `{"key":"\\ud83d","seq":1,${GOOD}}`, /"key" must be well-formed/],
  ["state.put", `{"key":"${"é".repeat(1025)}","seq":1,${GOOD}}`, /"key" must be at most 2048 bytes/],
  ["state.put", put(`"k\\u0065y":"j","seq":1,${GOOD}`), /"key" twice/],
  ["state.put", put(`"seq":1,${GOOD},${GOOD}`), /"state" twice/],
  ["state.put", put('"seq":1,"state":{"state":null,"state":1}'), /envelope has the member "state" twice/],
  ["state.put", put(`"sqe":1,${GOOD}`), /Unknown field "sqe"\. The fields are key, seq, state, if_revision/],
  ["state.put", put(`"seq":1,${GOOD},"__proto__":{}`), /Unknown field "__proto__"/],
  ["state.put", put(`"seq":1,${GOOD},"if_revision":null`), /"if_revision" must be a string/],
  ...["0", "-1", "1.5", '"1"', "null", "9223372036854775808", "9".repeat(1e6)].map((seq) => [
    "state.put",
    put(`"seq":${seq},${GOOD}`),
    /"seq" must be an integer from 1 to 2\^63-1/,
  ]),
  ["state.put", put('"seq":1,"state":"SECRET"'), /"state" must be an envelope/],
  ["state.put", put('"seq":1,"state":{"step":1}'), /needs a "state" member/],
  ["state.put", put('"seq":1,"state":{"state":1,"v":3}'), /"v" other than 2/],
  ["state.put", put('"seq":1,"state":{"state":1,"seq":2}'), /"seq" other than the write's 1/],
  ["state.put", put(`"seq":1,"state":{"state":${"[".repeat(1e6)}`), /nested more than 512/],
  ["state.put", "[".repeat(1e6), /nested more than 512/],
  ["state.put", `[${"0,".repeat(2e5)}0]`, /more than 100000 values/],
  ["state.patch", { key: "k" }, /"patch" is missing/],
  ["state.patch", { key: "k", patch: { op: "remove", path: "/SECRET" } }, /"patch" must be a JSON Patch/],
  [
    "state.patch",
    { key: "k", patch: [{ op: "merge", path: "/SECRET" }] },
    /number 0, that must be an object whose "op"/,
  ],
  ["state.patch", { key: "k", patch: [{ op: "remove", path: "SECRET" }] }, /needs a "path"/],
  ["state.patch", { key: "k", patch: [{ op: "add", path: "/SECRET" }] }, /needs a "value"/],
  ["state.patch", { key: "k", patch: [{ op: "move", from: "/SECRET", path: "/SECRET/a" }] }, /into itself/],
  ["state.patch", put('"patch":[{"op":"add","op":"remove","path":"/a"}]'), /"op" twice/],
  ["state.patch", { key: "k", patch: [], initial: "SECRET" }, /"initial" must be an envelope/],
  ["state.patch", { key: "k", patch: [], initial: { step: "SECRET" } }, /needs a "state" member/],
  ["state.patch", { key: "k", patch: [], initial: { state: "SECRET", seq: 2 } }, /"seq" other than the write's 1/],
  [
    "state.patch",
    { key: "k", patch: [{ op: "add", path: "/v", value: 3 }], initial: { state: 1 } },
    /"v" other than 2/,
  ],
  [
    "state.patch",
    { key: "k", patch: [{ op: "add", path: "", value: ["SECRET"] }], initial: { state: 1 } },
    /not an envelope/,
  ],
  [
    "state.patch",
    put('"initial":{"state":1},"patch":[{"op":"add","path":"","value":{"state":1,"state":2}}]'),
    /twice/,
  ],
  ["tasks.patch", { task_id: "t", task: { task_id: "u" } }, /"task.task_id" cannot change/],
  ["tasks.patch", { task_id: "t", patch: [null] }, /number 0/],
  ["tasks.get", { task_id: "t", seq: 0 }, /"seq" must be an integer from 1/],
  ["state.get", { key: "k", seq: 1, revision: "r" }, /"revision" cannot go with "seq"/],
  ["state.list", { prefix: "", limit: 10_001 }, /"limit" must be an integer from 1 to 10000/],
  ["state.list", { prefix: "", cursor: "junk" }, /"cursor" is not one that this list gave out/],
  [
    "state.batch",
    {
      ops: [
        { op: "put", key: "k", seq: 1, state: { state: 1 } },
        { op: "get", kye: "k" },
      ],
    },
    /"ops\[1\]\.kye"/,
  ],
  ["state.batch", { ops: [{ op: "take", key: "k" }] }, /"ops\[0\]\.op" must be "put", "patch", "get" or "delete"/],
  ["state.batch", { ops: [{ op: "put", key: "k", seq: 1, state: {} }] }, /"ops\[0\]\.state" is an envelope/],
  ["state.batch", { ops: [null] }, /"ops\[0\]" must be an object/],
  ["state.batch", { ops: range(1001).map(() => ({ op: "delete", key: "k" })) }, /at most 1000 operations/],
  [
    "state.commit",
    { ops: ["a/b/1", "a/c/1"].map((key) => ({ op: "delete", key })) },
    /"ops\[1\]\.key" is in another scope/,
  ],
  ["state.commit", { ops: ["a/b/1", "a/b/1"].map((key) => ({ op: "delete", key })) }, /appears twice/],
  ["state.commit", { ops: [{ op: "delete" }] }, /"ops\[0\]\.key" is missing/],
];

const BAD_REQUESTS = [
  ["GET", "/v1/state.get", {}, 400, "unknown_route"],
  ["POST", "/v1/state.gte", {}, 400, "unknown_route"],
  ["GET", "/v1/kv/%ff", {}, 400, "bad_request"],
  ["GET", "/v1/kv/", {}, 400, "bad_request"],
  ["GET", "/v1/kv?prefix=%ff", {}, 400, "bad_request"],
  ["GET", "/v1/kv/k?sqe=1", {}, 400, "bad_request"],
  ["GET", "/v1/kv/k?seq=1&seq=2", {}, 400, "bad_request"],
  ["DELETE", "/v1/kv/k", { "if-match": "*" }, 400, "bad_request"],
  ["GET", "/v1/kv", { host: "rebound.example" }, 403, "forbidden"],
  ["GET", "/v1/kv", { host: "127.0.0.1.example" }, 403, "forbidden"],
  ["POST", "/v1/state.list", { origin: "http://localhost:1" }, 403, "forbidden"],
  ["POST", "/mcp", { origin: "null" }, 403, "forbidden"],
];

/** Sends a body of unstated length. */
function sendChunked(url, chunks) {
  return new Promise((resolve, reject) => {
    const sending = request(url, { method: "POST" }, (response) => resolve(response.resume().statusCode)).on(
      "error",
      reject,
    );
    for (const chunk of chunks) sending.write(chunk);
    sending.end();
  });
}

describe.each(BACKENDS)("input: $name", (shape) => {
  test("bad input gets a 4xx that names the cause, quotes no payload, and changes nothing", async () => {
    const { http } = await deploy(shape);
    for (const [name, body, cause] of BAD_BODIES) {
      const answer = await http.call(name, body);
      expect
        .soft([answer.status, answer.body.code, answer.body.detail])
        .toEqual([400, "bad_request", expect.stringMatching(cause)]);
      expect(answer.text).not.toContain("SECRET");
    }
    for (const [method, path, headers, status, code] of BAD_REQUESTS) {
      expect
        .soft((await http.send(method, path, undefined, headers)).body, `${method} ${path}`)
        .toMatchObject({ status, code });
    }
    const huge = put(`"seq":1,"state":{"state":"${"x".repeat(20e6)}"}`);
    for (const headers of [{}, { connection: "close" }]) {
      expect((await http.call("state.put", huge, headers)).body).toMatchObject({ status: 413, code: "too_large" });
    }
    expect(await sendChunked(`${http.url}/v1/state.put`, [huge])).toBe(413);
    expect(await http.ok("state.history", { key: "k" })).toEqual({ versions: [] });
    expect(await http.ok("state.list", { prefix: "" })).toEqual({ keys: [] });
  });

  test("ordinary input is accepted", async () => {
    const { http } = await deploy(shape);
    let seq = 0;
    const body = () => put(`"seq":${++seq},${GOOD}`);
    const types = ["application/x-www-form-urlencoded", "application/json; charset=UTF-8", "text/plain", "json"];
    const forms = [
      [body(), {}],
      ...types.map((type) => [body(), { "content-type": type }]),
      [`\ufeff${body()}`, {}],
      [`\r\n${JSON.stringify(JSON.parse(body()), null, "\t").replaceAll("\n", "\r\n")}\r\n\r\n`, {}],
      [put(`"seq":${++seq}.0,${GOOD}`), {}],
      [body(), { host: "localhost", origin: "http://localhost" }],
    ];
    for (const [text, headers] of forms)
      expect.soft((await http.call("state.put", text, headers)).status, text).toBe(200);
    const chunks = [`{"key":"k","seq":${++seq},"state":{"state":"`, "x".repeat(1e6), '"}}'];
    expect(await sendChunked(`${http.url}/v1/state.put`, chunks)).toBe(200);
    expect((await http.ok("state.history", { key: "k" })).versions).toHaveLength(seq);
  });
});
