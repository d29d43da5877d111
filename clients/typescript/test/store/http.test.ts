import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { removeFolder, scratchFolder } from "../../../../test/servers/process.ts";
import { makeCertificates } from "../../../../test/support/certificates.ts";
import { envelope, failure, keepsContract, opened } from "./contract.ts";
import { foreignHttp, serve } from "./foreign-servers.ts";

keepsContract("http, on a server of another shape,", { history: false }, foreignHttp);

const url = "{base_url}/{key}";
const at = (base_url, more = {}) => ({
  kind: "http",
  timeout: "1m",
  http: { base_url, get: { url }, put: { method: "PUT", url, body: "{envelope}" }, ...more },
});

function folder() {
  const path = scratchFolder("http-store");
  onTestFinished(() => removeFolder(path));
  return path;
}

test("secrets are read for each request, and errors show neither them nor answers", async () => {
  const file = join(folder(), "token");
  writeFileSync(file, "\uFEFFfirst\r\n");
  vi.stubEnv("STORE_TEST_SECRET", "hush");
  const seen = [];
  const base = await serve(({ headers }, response) => {
    seen.push([headers.authorization, headers["idempotency-key"]]);
    response.writeHead(seen.length === 1 ? 200 : 500).end(headers.authorization);
  });
  const store = await opened(
    at(base, { headers: { Authorization: `{{secret:STORE_TEST_SECRET}} {{secret-file:${file}}}` } }),
  );
  await store.put("a/é", 1, envelope(1));
  writeFileSync(file, "second");
  const error = await store.put("a/b", 2, envelope(2)).catch((error) => error);
  expect(seen).toEqual([
    ["hush first", "a/%C3%A9#1"],
    ["hush second", "a/b#2"],
  ]);
  expect(error).toMatchObject(failure("Io", "HTTP 500"));
  expect(error.stack).not.toContain("hush");
});

test("a fault never reads as absent or empty", async () => {
  const answers = { "/down": [503, ""], "/moved": [302, ""], "/page": [200, "<html>"], "/other": [200, "{}"] };
  const base = await serve(
    ({ url }, response) => url in answers && response.writeHead(answers[url][0]).end(answers[url][1]),
  );
  const store = await opened(at(base, { list: { url } }));
  for (const [key, kind] of Object.entries({
    down: "Io",
    moved: "Io",
    page: "Corrupt",
    other: "Corrupt",
    "..": "Mapping",
  })) {
    await expect(store.get(key)).rejects.toMatchObject(failure(kind));
  }
  await expect(store.list("other")).rejects.toMatchObject(failure("Mapping", "store.http.list.keys"));
  await expect(store.delete("k")).rejects.toMatchObject(failure("Unsupported", "store.http.delete"));
  const hasty = await opened({ ...at(base), timeout: "30ms" });
  await expect(hasty.get("silent")).rejects.toMatchObject(failure("Io", "over 30 ms"));
});

test("a private authority is trusted only when it is named", async () => {
  const { ca, cert, key } = makeCertificates(folder());
  const tls = { cert: readFileSync(cert), key: readFileSync(key) };
  const store = at(await serve((_, response) => response.writeHead(404).end(), tls));
  await expect((await opened(store)).get("k")).rejects.toMatchObject(failure("Io", "UNABLE_TO_VERIFY"));
  expect(await (await opened({ store, security: { tls_ca: ca } })).get("k")).toBeUndefined();
});
