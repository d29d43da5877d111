import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Agent, request } from "undici";
import { makeCertificates } from "../support/certificates.ts";
import { freePort, Process, removeFolder, scratchFolder } from "./process.ts";
import { ensure } from "./programs.ts";

/** A real Kubernetes API on loopback. It has no controllers and no nodes, so it validates and stores, and runs nothing. */
export async function startKubernetes() {
  const etcdProgram = ensure({ name: "etcd", conda: "etcd", brew: "etcd", apt: "etcd-server" });
  const apiProgram = ensure({ name: "kube-apiserver", conda: "kubernetes-server" });
  const folder = scratchFolder("kubernetes");
  const { ca, cert, key } = makeCertificates(folder);
  const token = randomBytes(16).toString("hex");
  writeFileSync(join(folder, "tokens.csv"), `${token},admin,admin,system:masters\n`);
  const [etcdUrl, peerUrl] = [await freePort(), await freePort()].map((port) => `http://127.0.0.1:${port}`);
  const port = await freePort();
  const url = `https://127.0.0.1:${port}`;

  const etcd = new Process(etcdProgram, [
    `--data-dir=${join(folder, "etcd")}`,
    `--listen-client-urls=${etcdUrl}`,
    `--advertise-client-urls=${etcdUrl}`,
    `--listen-peer-urls=${peerUrl}`,
    "--unsafe-no-fsync",
  ]);
  const server = new Process(apiProgram, [
    `--etcd-servers=${etcdUrl}`,
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    `--secure-port=${port}`,
    `--tls-cert-file=${cert}`,
    `--tls-private-key-file=${key}`,
    `--token-auth-file=${join(folder, "tokens.csv")}`,
    "--authorization-mode=RBAC",
    `--service-account-issuer=${url}`,
    `--service-account-key-file=${cert}`,
    `--service-account-signing-key-file=${key}`,
    "--service-cluster-ip-range=10.96.0.0/24",
    "--endpoint-reconciler-type=none",
  ]);

  const dispatcher = new Agent({ connect: { ca: readFileSync(ca) } });
  async function send(method: string, path: string, body?: object) {
    const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
    const headers = { authorization: `Bearer ${token}`, "content-type": type };
    const response = await request(url + path, { dispatcher, method, headers, body: JSON.stringify(body) });
    const text = await response.body.text();
    if (response.statusCode >= 300) throw new Error(`${method} ${path} answered ${response.statusCode}: ${text}`);
    return text === "ok" ? text : JSON.parse(text);
  }
  await server.until("it was ready", () => send("GET", "/readyz").catch(() => false));

  const kubeconfig = join(folder, "kubeconfig");
  const config = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "test", cluster: { server: url, "certificate-authority": ca } }],
    users: [{ name: "test", user: { token } }],
    contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
    "current-context": "test",
  };
  writeFileSync(kubeconfig, JSON.stringify(config), { mode: 0o600 });

  return {
    kubeconfig,
    send,
    async stop() {
      await Promise.all([dispatcher.destroy(), server.stop(), etcd.stop()]);
      removeFolder(folder);
    },
  };
}

export type Kubernetes = Awaited<ReturnType<typeof startKubernetes>>;
