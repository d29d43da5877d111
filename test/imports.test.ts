import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

const PORTS = "base schemas machine telemetry log views projection";

/** Which workspaces each may import. Arrows point one way: apps, services, packages, schemas. */
const MAY_IMPORT = {
  "packages/base": "",
  "clients/typescript": "",
  schemas: "base",
  "packages/machine": "base schemas",
  "packages/disk": "base",
  "packages/redis": "base",
  "packages/telemetry": "base",
  "packages/http": "base schemas",
  "packages/log": "base schemas disk",
  "packages/views": "base schemas machine disk redis",
  "packages/projection": "base schemas machine log views",
  "packages/cluster": `${PORTS} http redis`,
  "packages/archive": `${PORTS} client`,
  "services/projector": `${PORTS} cluster`,
  "services/writer": `${PORTS} cluster`,
  "services/api": `${PORTS} cluster http client`,
  "apps/server": `${PORTS} cluster http disk redis projector writer api`,
  "apps/console": "client",
  "apps/cli": `${PORTS} cluster http redis archive api server client`,
};

/** The one workspace that may import each of these. */
const HOMES = {
  kafkajs: "packages/log",
  ioredis: "packages/redis",
  lmdb: "packages/disk",
  avsc: "schemas",
  "@opentelemetry": "packages/telemetry",
};

/** The machine is pure: it may hash and compress, and may reach no clock, timer, random number or back end. */
const PURE = "packages/machine";
const PURE_LIBRARIES = ["node:crypto", "node:zlib", "lz4-napi"];
const IMPURE = /\b(Date\.now|new Date\(\)|performance\.|set(Timeout|Interval|Immediate)|random[A-Z(]|process\.)/;

const specifiersIn = (source: string) =>
  Array.from(source.matchAll(/(?:\bfrom |\bimport ?\(?)"([^"]+)"/g), ([, specifier]) => specifier);

function faultsIn(workspace: string, file: string, source: string): string[] {
  const isAllowed = (specifier: string) => {
    const [first, name] = specifier.split("/");
    const target = join(dirname(file), specifier);
    if (first.startsWith(".")) return target.startsWith(`${workspace}/`) || target === "package.json";
    if (first === "@statekeel") return MAY_IMPORT[workspace].split(" ").includes(name);
    return workspace === PURE ? PURE_LIBRARIES.includes(specifier) : (HOMES[first] ?? workspace) === workspace;
  };
  const faults = specifiersIn(source).filter((specifier) => !isAllowed(specifier));
  return [...faults, ...((workspace === PURE && IMPURE.exec(source)?.slice(0, 1)) || [])].map(
    (fault) => `${file} uses ${fault}`,
  );
}

function sourcesOf(workspace: string): [file: string, source: string][] {
  return readdirSync(`${workspace}/src`, { recursive: true })
    .filter((name) => /\.tsx?$/.test(name))
    .map((name) => [`${workspace}/src/${name}`, readFileSync(`${workspace}/src/${name}`, "utf8")]);
}

/** The folders that import themselves by way of others. A file directly in `src` counts as a folder of its own. */
function inCircles(sources: [file: string, source: string][]): string[] {
  const folderOf = (file: string) => (dirname(file).endsWith("/src") ? file : dirname(file));
  const imports = new Map<string, Set<string>>();
  for (const [file, source] of sources) {
    const own = imports.get(folderOf(file)) ?? new Set();
    for (const specifier of specifiersIn(source))
      if (specifier.startsWith(".")) own.add(folderOf(join(dirname(file), specifier)));
    own.delete(folderOf(file));
    imports.set(folderOf(file), own);
  }
  return [...imports.keys()].filter((folder) => {
    const reached = new Set(imports.get(folder));
    for (const other of reached) for (const next of imports.get(other) ?? []) reached.add(next);
    return reached.has(folder);
  });
}

test("each workspace imports only what it may, and no service another", () => {
  const workspaces = ["packages", "services", "apps", "clients"].flatMap((folder) =>
    readdirSync(folder).map((name) => `${folder}/${name}`),
  );
  expect(["schemas", ...workspaces].sort()).toEqual(Object.keys(MAY_IMPORT).sort());
  expect(
    Object.keys(MAY_IMPORT).flatMap((workspace) =>
      sourcesOf(workspace).flatMap((found) => faultsIn(workspace, ...found)),
    ),
  ).toEqual([]);
});

test.each(["services/api", "services/writer", PURE])(
  "the folders of %s import each other in no circle",
  (workspace) => {
    expect(inCircles(sourcesOf(workspace))).toEqual([]);
  },
);

test.each([
  ["clients/typescript", 'import { a } from "@statekeel/schemas";'],
  ["services/api", 'await import("ioredis");'],
  ["services/api", 'export * from "../../writer/src/term.ts";'],
  ["services/writer", 'import { a } from "@statekeel/projector";'],
  [PURE, 'import { a } from "@statekeel/log";'],
  [PURE, 'import { a } from "node:fs";'],
  [PURE, "const a = Date.now();"],
])("the check refuses, in %s, %s", (workspace, source) => {
  expect(faultsIn(workspace, `${workspace}/src/a.ts`, source)).toHaveLength(1);
});

test("the check finds a circle", () => {
  const importing = (from, to) => [`w/src/${from}/x.ts`, `import "../${to}/y.ts";`];
  expect(inCircles([importing("a", "b"), importing("b", "a"), importing("c", "a")])).toEqual([
    "w/src/a",
    "w/src/b",
  ]);
});
