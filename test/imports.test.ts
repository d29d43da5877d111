import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

/** Which workspaces each may import. */
const MAY_IMPORT = {
  "packages/base": "",
  "clients/typescript": "",
  "apps/console": "client",
  schemas: "base",
  "packages/disk": "base",
  "packages/telemetry": "base",
  "packages/http": "base schemas",
  "packages/log": "base disk schemas",
  "packages/views": "base disk schemas",
  "services/projector": "base schemas telemetry log views",
  "services/writer": "base schemas telemetry log views http projector",
  "services/api": "base schemas telemetry log views http projector writer",
  "apps/cli": "base schemas telemetry log views http disk projector writer api client",
};

/** The one workspace that may import each of these. */
const HOMES = {
  kafkajs: "packages/log",
  ioredis: "packages/views",
  lmdb: "packages/disk",
  avsc: "schemas",
  "@opentelemetry": "packages/telemetry",
};

/** Rules and folds are pure, and know no back end. */
const PURE = /^services\/(writer\/src\/rules|projector\/src\/fold)\//;

function faultsIn(workspace: string, file: string, source: string): string[] {
  const specifiers = Array.from(
    source.matchAll(/(?:\bfrom |\bimport ?\(?)"([^"]+)"/g),
    ([, specifier]) => specifier,
  );
  const isAllowed = (specifier: string) => {
    const [first, name] = specifier.split("/");
    if (first.startsWith("."))
      return (
        join(dirname(file), specifier).startsWith(`${workspace}/`) ||
        join(dirname(file), specifier) === "package.json"
      );
    if (PURE.test(file)) return first === "@statekeel" && ["base", "schemas", "projector"].includes(name);
    return first === "@statekeel"
      ? MAY_IMPORT[workspace].split(" ").includes(name)
      : (HOMES[first] ?? workspace) === workspace;
  };
  return specifiers.filter((specifier) => !isAllowed(specifier)).map((specifier) => `${file} imports ${specifier}`);
}

test("each workspace imports only what it may", () => {
  const workspaces = [
    "schemas",
    ...["packages", "services"].flatMap((folder) => readdirSync(folder).map((name) => `${folder}/${name}`)),
  ];
  expect(workspaces.sort()).toEqual(Object.keys(MAY_IMPORT).sort());
  const faults = workspaces.flatMap((workspace) =>
    readdirSync(`${workspace}/src`, { recursive: true })
      .filter((name) => /\.tsx?$/.test(name))
      .flatMap((name) =>
        faultsIn(workspace, `${workspace}/src/${name}`, readFileSync(`${workspace}/src/${name}`, "utf8")),
      ),
  );
  expect(faults).toEqual([]);
});

test.each([
  ["clients/typescript", "src/a.ts", 'import { a } from "@statekeel/schemas";'],
  ["services/api", "src/a.ts", 'await import("ioredis");'],
  ["services/api", "src/a.ts", 'export * from "../../writer/src/term.ts";'],
  ["services/writer", "src/rules/a.ts", 'import { a } from "@statekeel/log";'],
])("the check refuses, in %s/%s, %s", (workspace, file, source) => {
  expect(faultsIn(workspace, `${workspace}/${file}`, source)).toHaveLength(1);
});
