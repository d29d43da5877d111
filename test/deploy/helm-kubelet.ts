import { mkdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Agent } from "undici";
import { onTestFinished } from "vitest";
import type { Kubernetes } from "../servers/kubernetes.ts";
import { Process } from "../servers/process.ts";
import { BIN } from "../servers/statekeel.ts";
import { scratch } from "../support/deployment.ts";

/** Cluster DNS, for a Node process: the Service's name, and no other, leads to loopback. */
const resolver = (host: string) => `
  const dns = require("node:dns");
  const { lookup } = dns;
  dns.lookup = (name, ...rest) => lookup(name === ${JSON.stringify(host)} ? "127.0.0.1" : name, ...rest);`;

/**
 * Runs a pod's spec as a local process, with its own arguments, variables and Secrets. Two things
 * differ from a node: mounts are under a scratch folder, and every pod's address is 127.0.0.1.
 */
export class Kubelet {
  private readonly claims = scratch("claims");

  constructor(
    private readonly cluster: Kubernetes,
    private readonly namespace: string,
    private readonly serviceHost: string,
  ) {}

  private async secret(name: string, key: string): Promise<Buffer> {
    const { data } = await this.cluster.send("GET", `/api/v1/namespaces/${this.namespace}/secrets/${name}`);
    return Buffer.from(data[key], "base64");
  }

  /** As a kubelet does it: the files are links through `..data`, which is swapped in one step. */
  private async project(folder: string, { secretName, items, defaultMode }, turn: number): Promise<void> {
    mkdirSync(join(folder, `..${turn}`), { recursive: true });
    for (const { key, path } of items) {
      writeFileSync(join(folder, `..${turn}`, path), await this.secret(secretName, key), { mode: defaultMode });
      if (turn === 0) symlinkSync(join("..data", path), join(folder, path));
    }
    symlinkSync(`..${turn}`, join(folder, "..data_tmp"));
    renameSync(join(folder, "..data_tmp"), join(folder, "..data"));
  }

  private async variables(container, root: string): Promise<Record<string, string>> {
    const fields = { "status.podIP": "127.0.0.1", "metadata.name": container.name };
    const env = {};
    for (const { name, value, valueFrom: { fieldRef, secretKeyRef } = {} as never } of container.env) {
      if (fieldRef) env[name] = fields[fieldRef.fieldPath];
      else if (secretKeyRef) env[name] = String(await this.secret(secretKeyRef.name, secretKeyRef.key));
      else if (container.volumeMounts?.some(({ mountPath }) => value.startsWith(`${mountPath}/`))) {
        env[name] = root + value;
      } else env[name] = value.replace(/\$\((\w+)\)/g, (whole, earlier) => env[earlier] ?? whole);
    }
    return env;
  }

  async run(spec) {
    const [container] = spec.containers;
    const root = scratch("pod");
    const mounts = (container.volumeMounts ?? []).map(({ name, mountPath }) => ({
      folder: root + mountPath,
      ...spec.volumes.find((volume) => volume.name === name),
    }));
    for (const { folder, persistentVolumeClaim } of mounts) {
      mkdirSync(persistentVolumeClaim ? dirname(folder) : folder, { recursive: true });
      if (persistentVolumeClaim) symlinkSync(this.claims, folder);
    }
    let turns = 0;
    const syncSecrets = async () => {
      const turn = turns++;
      for (const { folder, secret } of mounts) if (secret) await this.project(folder, secret, turn);
    };
    await syncSecrets();

    writeFileSync(join(root, "dns.cjs"), resolver(this.serviceHost));
    // The image's entry point is `statekeel`, and its only other program is `node`.
    const command = container.command ? container.command.slice(1) : [BIN];
    const running = new Process(
      process.execPath,
      ["--require", join(root, "dns.cjs"), ...command, ...container.args],
      { cwd: root, env: await this.variables(container, root) },
    );
    onTestFinished(async () => void (await running.stop()));

    // A kubelet does not check a probe's certificate.
    const prober = new Agent({ connect: { rejectUnauthorized: false } });
    onTestFinished(() => prober.destroy());
    const passes = async ({ httpGet: { scheme, port, path } }) => {
      const { containerPort } = container.ports.find(({ name }) => name === port);
      const origin = `${scheme.toLowerCase()}://127.0.0.1:${containerPort}`;
      const response = await prober.request({ origin, path, method: "GET" }).catch(() => undefined);
      await response?.body.dump();
      return response?.statusCode === 200;
    };
    const ready = async () => {
      for (const probe of ["startupProbe", "livenessProbe", "readinessProbe"]) {
        await running.until(`its ${probe} passed`, () => passes(container[probe]));
      }
    };
    return { process: running, syncSecrets, ready };
  }
}
