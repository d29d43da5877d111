// What `helm test` runs. It needs only Node, because the image has no other client.
const { X509Certificate } = require("node:crypto");
const { once } = require("node:events");
const { readFileSync } = require("node:fs");
const { text } = require("node:stream/consumers");

const { SERVICE_URL, CERT_FILE, TOKEN, KEY } = process.env;
const { request } = require(CERT_FILE ? "node:https" : "node:http");

/** Trusts exactly the release's certificate, whoever signed it and whatever it names. */
function pinned(file) {
  const ca = readFileSync(file);
  const { fingerprint256 } = new X509Certificate(ca);
  const checkServerIdentity = (_, served) =>
    served.fingerprint256 === fingerprint256 ? undefined : new Error("the Service has another certificate");
  return { ca, allowPartialTrustChain: true, checkServerIdentity };
}

async function call(path, statuses, body, token) {
  const sent = request(SERVICE_URL + path, {
    ...(CERT_FILE && pinned(CERT_FILE)),
    method: body ? "POST" : "GET",
    headers: token ? { authorization: `Bearer ${token.trim()}` } : {},
    signal: AbortSignal.timeout(30_000),
  });
  const [response] = await once(sent.end(JSON.stringify(body)), "response");
  const answer = await text(response);
  if (!statuses.includes(response.statusCode))
    throw new Error(`${path} answered ${response.statusCode}: ${answer}`);
  return JSON.parse(answer);
}

async function main() {
  await call("/readyz", [200]);
  console.log("ok: the store is ready");
  await call("/v1/state.get", [401], { key: KEY });
  console.log("ok: a request with no token is refused");
  if (!TOKEN) return console.log("skipped: storing a value needs test.token.existingSecret");

  const before = await call("/v1/state.get", [200, 404], { key: KEY }, TOKEN);
  const seq = (before.state?.seq ?? 0) + 1;
  await call("/v1/state.put", [200], { key: KEY, seq, state: { state: { seq } } }, TOKEN);
  const after = await call("/v1/state.get", [200], { key: KEY }, TOKEN);
  if (after.state?.seq !== seq) throw new Error(`${KEY} does not hold what was stored`);
  console.log(`ok: version ${seq} of ${KEY} was stored and read back`);
}

main().catch((error) => {
  console.error(`failed: ${error.message}`);
  process.exitCode = 1;
});
