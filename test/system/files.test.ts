import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../servers/process.ts";
import { BIN } from "../servers/statekeel.ts";
import { deploy, EMBEDDED, scratch } from "../support/deployment.ts";
import { deployGuarded } from "../support/tokens.ts";

/** Runs commands in a folder of their own, which also takes their temporary files. */
function shell(url: string) {
  const cwd = scratch("files");
  const start = (line: string, input: string | Buffer = "") => {
    const child = spawn(process.execPath, [BIN, ...line.split(" ")], {
      cwd,
      env: { STATEKEEL_URL: url, TMPDIR: cwd },
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    child.stdin.on("error", () => {}).end(input);
    const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    return { child, ended: ended.then(([out, err, [code]]) => ({ code, out, err })) };
  };
  return {
    start,
    run: (line: string, input?: string | Buffer) => start(line, input).ended,
    read: (name: string) => readFileSync(join(cwd, name), "utf8"),
    path: (name: string) => join(cwd, name),
    files: (name = "") => readdirSync(join(cwd, name)).sort(),
  };
}

async function filled() {
  const { http } = await deploy(EMBEDDED);
  await http.put("p/a/run/1", 1, "x".repeat(3e6));
  await http.ok("calls.record", { call: { principal: "p", ts: 1 } });
  return http;
}

/** Passes an export on, but for its last byte, which waits for `release`. */
async function stalling(url: string) {
  const held = [];
  const relay = createServer(async (request, response) => {
    const bytes = await buffer((await fetch(url + request.url)).body);
    response.write(bytes.subarray(0, -1), () => held.push(() => response.end(bytes.subarray(-1))));
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void relay.close().closeAllConnections());
  return { url: `http://127.0.0.1:${relay.address().port}`, stalled: () => until("it stalled", () => held.pop()) };
}

test("an export and an attestation go through pipes, plain or gzipped, and leave no file", async () => {
  const [source, target] = await Promise.all([filled(), deploy(EMBEDDED)]);
  const { run, read, path, files } = shell(source.url);
  const exported = await run("export -");
  expect(exported).toMatchObject({ code: 0, err: expect.stringMatching(/^Exported 1 version.*standard output/) });
  for (const input of [exported.out, gzipSync(exported.out)]) expect((await run("verify -", input)).code).toBe(0);
  for (const input of ["", exported.out.slice(0, -9), gzipSync(exported.out).subarray(0, -9)])
    expect(await run("verify -", input)).toMatchObject({ code: 1, err: expect.stringContaining("standard input") });
  expect((await run(`import - --url ${target.http.url}`, gzipSync(exported.out))).code).toBe(0);
  expect(await target.http.stateOf("p/a/run/1")).toHaveLength(3e6);
  expect(files()).toEqual([]);

  await run("keygen key");
  const attested = await run("attest - --key -", read("key"));
  expect(attested.err).toContain("Signed the heads of 1 chain");
  writeFileSync(path("export"), exported.out);
  writeFileSync(path("heads"), attested.out);
  expect((await run("verify export --against - --public-key key.pub", attested.out)).code).toBe(0);
  expect((await run("verify export --against heads --public-key -", read("key.pub"))).code).toBe(0);
  expect(files()).toEqual(["export", "heads", "key", "key.pub"]);
});

test("standard input serves one use, and - is never taken for a name", async () => {
  const { store, secret } = await deployGuarded(EMBEDDED);
  const { run, files } = shell(store.http.url);
  expect(await run("state list --token-file -", `${secret}\n`)).toMatchObject({ code: 0, out: '{"keys":[]}\n' });
  const refusals = {
    "cannot serve both": [
      "verify - --against -",
      "import - --token-file -",
      "state list --token-file - --ca -",
      "state put k 1 --token-file -",
      "tasks put - --document -",
      "state purge p --token-file -",
    ],
    "must be a path": [
      "keygen -",
      "replay --until now --into -",
      "token create --tokens - --name a --access read",
      "serve --port 0 --data -",
      "serve --port 0 --tokens -",
      "serve --port 0 --tls-cert - --tls-key key",
    ],
    "needs a folder": ["import --from agentd -"],
  };
  for (const [words, lines] of Object.entries(refusals)) {
    for (const line of lines)
      expect(await run(line, secret), line).toMatchObject({ code: 2, err: expect.stringContaining(words) });
  }
  expect(files()).toEqual([]);
});

test("only export --force replaces a file, and then only the one that it names", async () => {
  const { run, read, path, files } = shell((await filled()).url);
  mkdirSync(path("past/.partial"), { recursive: true });
  for (const name of ["out", "out.partial", "past/.partial/mine"]) writeFileSync(path(name), "mine");
  symlinkSync("nowhere", path("link"));
  for (const line of ["export out", "export link"])
    expect(await run(line)).toMatchObject({ code: 2, err: expect.stringContaining("--force") });
  expect((await run("replay --until now --into past")).err).toContain("not empty: it holds .partial");
  expect(read("out")).toBe("mine");

  expect((await run("export out --force")).code).toBe(0);
  expect((await run("verify out")).code).toBe(0);
  expect([read("out.partial"), read("past/.partial/mine")]).toEqual(["mine", "mine"]);
  expect(files()).toEqual(["link", "out", "out.partial", "past"]);
});

test.each([
  ["export new/out", "out"],
  ["attest --key key new/out", "out"],
  ["replay --until now --into new", "views.mdb"],
])("a file that appears meanwhile is kept: %s", async (line, name) => {
  const { url, stalled } = await stalling((await filled()).url);
  const { run, read, path, files } = shell(url);
  await run("keygen key");
  mkdirSync(path("new"));
  const running = run(line);
  const release = await stalled();
  writeFileSync(path(`new/${name}`), "mine");
  release();
  expect([(await running).code, read(`new/${name}`), files("new")]).toEqual([2, "mine", [name]]);
});

test.each([
  ["export new/out", "SIGKILL"],
  ["export -", "SIGKILL"],
  ["replay --until now --into new", "SIGINT"],
])("a command that is stopped has written nothing: %s, by %s", async (line, signal) => {
  const { url, stalled } = await stalling((await filled()).url);
  const { start, path, files } = shell(url);
  mkdirSync(path("new"));
  const { child, ended } = start(line);
  await stalled();
  if (line.startsWith("replay")) await until("it began to write", () => files("new").length > 0);
  child.kill(signal);
  expect([(await ended).out, files(), files("new")]).toEqual(["", ["new"], []]);
});
