import { writeFileSync } from "node:fs";
import { devNull } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseAllDocuments } from "yaml";
import { Process } from "../servers/process.ts";
import { ensure } from "../servers/programs.ts";
import { scratch } from "../support/deployment.ts";

export const CHART = fileURLToPath(new URL("../../deploy/helm/statekeel", import.meta.url));
export const EMBEDDED_VALUES = ["-f", join(CHART, "values-embedded.yaml")];

export const LEAST = {
  kafka: { brokers: ["kafka:9092"] },
  redis: { url: "redis://redis" },
  auth: { existingSecret: "tokens" },
  tls: { existingSecret: "certificate" },
};

const from = (existingSecret: string) => ({ existingSecret });

export const EVERYTHING = {
  ...LEAST,
  image: { repository: "registry.example/statekeel", digest: `sha256:${"0".repeat(64)}` },
  imagePullSecrets: [{ name: "registry" }],
  kafka: {
    brokers: "a:9093,b:9093",
    tls: { ca: from("kafka-ca"), client: from("kafka-user") },
    sasl: { mechanism: "scram-sha-512", user: "statekeel", password: from("kafka-user") },
  },
  redis: { url: "rediss://:hunter2@redis", sentinelPassword: from("sentinel"), tls: { ca: from("redis-ca") } },
  api: { autoscaling: { enabled: true }, nodeSelector: { pool: "edge" } },
  ingress: { enabled: true, host: "statekeel.example", className: "traefik", ...from("public") },
  networkPolicy: { enabled: true, monitoring: [{ namespaceSelector: { matchLabels: { team: "monitoring" } } }] },
  serviceMonitor: { enabled: true, labels: { release: "prometheus" } },
  otel: { endpoint: "http://collector:4317", protocol: "grpc", headers: from("otel") },
  nodeSelector: { pool: "store" },
  tolerations: [{ key: "store", operator: "Exists" }],
  topologySpreadConstraints: [{ topologyKey: "rack", maxSkew: 1, whenUnsatisfiable: "DoNotSchedule" }],
  podLabels: { team: "agents" },
  podAnnotations: { note: "a: b" },
  extraEnv: [{ name: "STATEKEEL_LOG_LEVEL", value: "debug" }],
  extraVolumes: [{ name: "extra", emptyDir: {} }],
  extraVolumeMounts: [{ name: "extra", mountPath: "/extra" }],
};

/** Runs Helm with none of the user's settings, so that it can reach no cluster but the one given. */
export async function helm(args: string[], values?: object, kubeconfig = devNull): Promise<string> {
  const program = ensure({ name: "helm", conda: "kubernetes-helm", brew: "helm" });
  const home = scratch("helm");
  const file = join(home, "values.json");
  if (values) writeFileSync(file, JSON.stringify(values));
  const env = { HOME: home, KUBECONFIG: kubeconfig };
  const run = new Process(program, [...args, ...(values ? ["-f", file] : [])], { env });
  if ((await run.exited) !== 0) throw new Error(run.output);
  return run.output;
}

/** The chart's objects, by "Kind/name". */
export async function render(values: object, release = "statekeel") {
  const output = await helm(["template", release, CHART], values);
  const objects = parseAllDocuments(output.slice(output.indexOf("---"))).map((document) => document.toJS());
  return Object.fromEntries(objects.filter(Boolean).map((each) => [`${each.kind}/${each.metadata.name}`, each]));
}
