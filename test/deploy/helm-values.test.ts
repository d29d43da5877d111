import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { statekeel } from "../servers/statekeel.ts";
import { CHART, EVERYTHING, helm, LEAST, render } from "./helm.ts";

const podOf = (objects, role) => objects[`Deployment/statekeel-${role}`].spec.template.spec;
const envOf = (objects, role) =>
  Object.fromEntries(
    podOf(objects, role).containers[0].env.map((each) => [each.name, each.value ?? each.valueFrom]),
  );
const read = (path) => readFileSync(join(CHART, path), "utf8");

test("the least values give three roles, and only the API has the tokens", async () => {
  const objects = await render(LEAST);
  const roles = ["api", "projector", "writer"];
  expect(Object.keys(objects).sort()).toEqual([
    ...roles.map((role) => `Deployment/statekeel-${role}`),
    "Pod/statekeel-test",
    ...roles.map((role) => `PodDisruptionBudget/statekeel-${role}`),
    "Service/statekeel",
    "ServiceAccount/statekeel",
  ]);
  expect(roles.filter((role) => envOf(objects, role).STATEKEEL_TOKENS)).toEqual(["api"]);
  expect(objects["Service/statekeel"].spec.selector).toEqual(
    objects["Deployment/statekeel-api"].spec.selector.matchLabels,
  );
  for (const role of roles) {
    expect(podOf(objects, role)).toMatchObject({
      enableServiceLinks: false,
      containers: [{ securityContext: { readOnlyRootFilesystem: true } }],
    });
  }
});

test("the chart passes Helm's lint, and has the package's version", async () => {
  expect(await helm(["lint", "--strict", CHART], EVERYTHING)).toContain("0 chart(s) failed");
  expect(parse(read("Chart.yaml")).appVersion).toBe(JSON.parse(read("../../../package.json")).version);
});

test("with no values, it names all that is missing", async () => {
  await expect(render({})).rejects.toThrow(
    /kafka.brokers is missing.*redis.url is missing.*auth.existingSecret is missing.*tls.existingSecret is missing/s,
  );
});

test.each([
  [{ kafka: { brokers: ["kafka"] } }, /kafka.brokers/],
  [{ kafka: { ...LEAST.kafka, sasl: { mechanism: "plain" } } }, "SASL needs all of"],
  [{ kafka: { ...LEAST.kafka, sasl: { password: "hunter2" } } }, /kafka.sasl.password/],
  [{ redis: { url: ":hunter2@redis" } }, "redis.url must begin"],
  [{ redis: { url: "redis://redis", existingSecret: "redis" } }, "keep one"],
  [{ tls: { enabled: false, existingSecret: "certificate" } }, "is unused"],
  [{ embedded: { enabled: true } }, "uses no Kafka or Redis"],
  [{ ingress: { enabled: true } }, "ingress.host is missing"],
  [{ api: { autoscaling: { minReplicas: 11 } } }, "above maxReplicas"],
  [{ networkPolicy: { enabled: true }, serviceMonitor: { enabled: true } }, "networkPolicy.monitoring is missing"],
  [{ extraEnv: [{ name: "STATEKEEL_KAFKA_PASSWORD", value: "hunter2" }] }, "use valueFrom.secretKeyRef"],
  [{ store: { retainTasks: "30 days" } }, /store.retainTasks/],
  [{ writer: { replica: 3 } }, "replica"],
])("%j is refused", async (values, reason) => {
  const error = await render({ ...LEAST, ...values }).catch((thrown) => thrown);
  expect(error.message).toMatch(reason);
  expect(error.message).not.toContain("hunter2");
});

test("a password in redis.url is only in a Secret, and changing it restarts the pods", async () => {
  const { "Secret/statekeel-redis-url": secret, ...others } = await render(EVERYTHING);
  expect(atob(secret.data.url)).toBe(EVERYTHING.redis.url);
  expect(JSON.stringify(others)).not.toContain("hunter2");
  const changed = await render({ ...EVERYTHING, redis: { ...EVERYTHING.redis, url: "rediss://:other@redis" } });
  expect(changed["Deployment/statekeel-writer"]).not.toEqual(others["Deployment/statekeel-writer"]);
});

test("every variable that the chart sets is one that the server reads", async () => {
  const help = statekeel(["serve", "--help"]);
  await help.exited;
  const store = { partitions: 3, maxEnvelopeBytes: 4096, eraseWithin: "1h", retainTasks: "1d", retainCalls: "1d" };
  const objects = await render({ ...EVERYTHING, store: { ...store, retainHistory: ["1d"], latestOnly: ["a"] } });
  const names = Object.keys(envOf(objects, "api")).filter((name) => name.startsWith("STATEKEEL_"));
  expect(help.output.match(/STATEKEEL_\w+/g)).toEqual(expect.arrayContaining(names));
});

test("only APIs reach writers, and an empty list of peers lets nobody in", async () => {
  const objects = await render({ ...LEAST, networkPolicy: { enabled: true } });
  expect(objects["NetworkPolicy/statekeel-writer"].spec.ingress[0].from).toEqual([
    { podSelector: objects["Deployment/statekeel-api"].spec.selector },
  ]);
  expect(objects["NetworkPolicy/statekeel-projector"].spec.ingress).toBeUndefined();
});

test("a role's placement wins, and an autoscaled role leaves its count alone", async () => {
  const objects = await render(EVERYTHING);
  expect(["api", "writer"].map((role) => podOf(objects, role).nodeSelector.pool)).toEqual(["edge", "store"]);
  expect(podOf(objects, "writer").topologySpreadConstraints[0].labelSelector).toEqual(
    objects["Deployment/statekeel-writer"].spec.selector,
  );
  expect(objects["Deployment/statekeel-api"].spec.replicas).toBeUndefined();
});

test("an IPv6 writer advertises its address in brackets", async () => {
  expect(envOf(await render({ ...LEAST, ipFamily: "IPv6" }), "writer")).toMatchObject({
    STATEKEEL_HOST: "::",
    STATEKEEL_ADVERTISE: "https://[$(POD_IP)]:8080",
  });
});

test("the longest release name gives names that fit", async () => {
  const names = Object.values(await render(EVERYTHING, "r".repeat(53))).map(({ metadata }) => metadata.name.length);
  expect(Math.max(...names)).toBe(63);
});

test("each values example in the manual renders", async () => {
  const examples = [...read("../../../docs/deploy.md").matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) =>
    parse(text),
  );
  const values = examples.filter((example) => !example.kind);
  expect(values.length).toBeGreaterThan(3);
  for (const example of values) expect(await render({ ...LEAST, ...example })).toHaveProperty("Service/statekeel");
});
