import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, inject, onTestFinished, test } from "vitest";
import { type Kubernetes, startKubernetes } from "../servers/kubernetes.ts";
import { freePort, until } from "../servers/process.ts";
import { startRedis } from "../servers/redis.ts";
import { statekeel } from "../servers/statekeel.ts";
import { makeCertificates } from "../support/certificates.ts";
import { scratch } from "../support/deployment.ts";
import { CHART, EMBEDDED_VALUES, EVERYTHING, helm, LEAST } from "./helm.ts";
import { Kubelet } from "./helm-kubelet.ts";

let cluster: Kubernetes;
beforeAll(async () => {
  cluster = await startKubernetes();
  return () => cluster.stop();
});

/** A namespace that admits only pods of the restricted standard, for a release named statekeel. */
async function newNamespace(name: string) {
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await cluster.send("POST", "/api/v1/namespaces", { metadata: { name, labels } });
  const core = `/api/v1/namespaces/${name}`;
  const kubelet = new Kubelet(cluster, name, `statekeel.${name}.svc`);
  const tokensFile = join(scratch("tokens"), "tokens.json");
  const run = (args: string[], values?: object) => helm([...args, "-n", name], values, cluster.kubeconfig);
  const deployments = async () => (await cluster.send("GET", `/apis/apps/v1/namespaces/${name}/deployments`)).items;

  async function putSecret(secret: string, stringData: object) {
    await cluster.send("DELETE", `${core}/secrets/${secret}`).catch(() => {});
    await cluster.send("POST", `${core}/secrets`, { metadata: { name: secret }, stringData });
  }

  return {
    core,
    helm: run,
    deployments,
    putSecret,

    /** Adds a token to the Secret "tokens", and gives it to `helm test`. */
    async newToken(tokenName: string) {
      const create = statekeel([
        "token",
        "create",
        "--tokens",
        tokensFile,
        "--name",
        tokenName,
        "--access",
        "write",
      ]);
      let token = "";
      create.child.stdout?.on("data", (chunk) => {
        token += chunk;
      });
      expect(await create.exited, create.output).toBe(0);
      await putSecret("tokens", { "tokens.json": readFileSync(tokensFile, "utf8") });
      await putSecret("smoke", { token });
    },

    async newCertificate() {
      const { cert, key } = makeCertificates(scratch("certificates"));
      await putSecret("certificate", {
        "tls.crt": readFileSync(cert, "utf8"),
        "tls.key": readFileSync(key, "utf8"),
      });
    },

    async startPods() {
      const pods = await Promise.all((await deployments()).map(({ spec }) => kubelet.run(spec.template.spec)));
      await Promise.all(pods.map((pod) => pod.ready()));
      return pods;
    },

    /** Runs `helm test`, and the pod that it makes. Gives the pod's output, or throws it. */
    async smoke() {
      const path = `${core}/pods/statekeel-test`;
      await cluster.send("DELETE", path).catch(() => {});
      const verdict = run(["test", "statekeel"]).then(
        () => true,
        () => false,
      );
      const { spec } = await until("helm made its pod", () => cluster.send("GET", path).catch(() => undefined));
      const { process } = await kubelet.run(spec);
      const phase = (await process.exited) === 0 ? "Succeeded" : "Failed";
      await cluster.send("PATCH", `${path}/status`, { status: { phase } });
      if (!(await verdict)) throw new Error(process.output);
      return process.output;
    },
  };
}

const WITH_TOKEN = { test: { token: { existingSecret: "smoke" } } };

test("Kubernetes takes an install, an upgrade to every option, a rollback and an uninstall", async () => {
  // The Prometheus Operator's own definition is not here, so this one accepts any fields.
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  await cluster.send("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
    metadata: { name: "servicemonitors.monitoring.coreos.com" },
    spec: {
      group: "monitoring.coreos.com",
      scope: "Namespaced",
      names: { kind: "ServiceMonitor", plural: "servicemonitors" },
      versions: [{ name: "v1", served: true, storage: true, schema }],
    },
  });
  const space = await newNamespace("lifecycle");
  const notes = await space.helm(["install", "statekeel", CHART], LEAST);
  expect(notes).toContain("Statekeel is at https://statekeel.lifecycle.svc:8080");
  const upgrade = await space.helm(["upgrade", "statekeel", CHART], EVERYTHING);
  expect(notes + upgrade).not.toMatch(/warning|hunter2/i);

  const upgraded = await space.deployments();
  expect(upgraded.map(({ metadata }) => metadata.generation)).toEqual([2, 2, 2]);
  const admit = (spec) => cluster.send("POST", `${space.core}/pods?dryRun=All`, { metadata: { name: "a" }, spec });
  for (const { spec } of upgraded) await admit(spec.template.spec);
  await expect(admit({ ...upgraded[0].spec.template.spec, securityContext: {} })).rejects.toThrow("PodSecurity");

  await space.helm(["rollback", "statekeel"]);
  expect((await space.deployments())[0].spec.template.spec.containers[0].image).toBe("statekeel:0.2.0");
  await space.helm(["uninstall", "statekeel"]);
  expect(await space.deployments()).toEqual([]);
});

test("the three roles run as installed, serve under the Service's name, and take new Secrets", async () => {
  const redis = await startRedis(["--requirepass", "hunter2"]);
  onTestFinished(() => redis.stop());
  const space = await newNamespace("roles");
  await space.newToken("first");
  await space.newCertificate();
  const port = await freePort();
  await space.helm(["install", "statekeel", CHART], {
    ...LEAST,
    ...WITH_TOKEN,
    kafka: { brokers: [inject("kafka").address] },
    redis: { url: redis.url.replace("//", "//:hunter2@") },
    store: { namespace: `helm${Date.now()}`, maxEnvelopeBytes: 4_000_000, retainHistory: ["90d", "manifest=7d"] },
    service: { port },
    api: { port, stopDelaySeconds: 1 },
    writer: { port: await freePort() },
    projector: { port: await freePort() },
  });
  const pods = await space.startPods();
  expect(pods).toHaveLength(3);
  expect(await space.smoke()).toContain("version 1 of helm-test/smoke/run/1 was stored and read back");

  await space.newToken("second");
  await expect(space.smoke()).rejects.toThrow("answered 401");
  await space.newCertificate();
  for (const pod of pods) await pod.syncSecrets();
  expect(await until("the Secrets were reloaded", () => space.smoke().catch(() => undefined))).toContain(
    "version 2",
  );

  for (const { process } of pods) {
    expect(await process.stop("SIGTERM")).toBe(0);
    expect(process.output).not.toContain("hunter2");
  }
});

test("the embedded pod keeps its data across a restart, and its volume after an uninstall", async () => {
  const space = await newNamespace("embedded");
  await space.newToken("first");
  const port = await freePort();
  const values = { auth: LEAST.auth, ...WITH_TOKEN, api: { port }, service: { port } };
  await space.helm(["install", "statekeel", CHART, ...EMBEDDED_VALUES], values);
  for (const version of [1, 2]) {
    const pods = await space.startPods();
    expect(pods).toHaveLength(1);
    expect(await space.smoke()).toContain(`version ${version} of`);
    expect(await pods[0].process.stop("SIGTERM")).toBe(0);
  }
  await space.helm(["uninstall", "statekeel"]);
  const claim = await cluster.send("GET", `${space.core}/persistentvolumeclaims/statekeel-data`);
  expect(claim.metadata.deletionTimestamp).toBeUndefined();
});
