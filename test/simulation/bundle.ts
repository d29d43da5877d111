import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { relative } from "node:path";
import { fileURLToPath } from "node:url";
import { compileFunction } from "node:vm";
import { build } from "esbuild";
import type { simulate } from "./schedule.ts";

const pathOf = (file: string) => fileURLToPath(new URL(file, import.meta.url));
const ROOT = pathOf("../..");
const AMBIENT = JSON.stringify(pathOf("ambient.ts"));

/** In one file of the product, text that must be there, and what takes its place. */
export type Mutation = [file: string, text: string, replacement: string];

function withSimulatedTime(file: string, source: string): string {
  if (file === "packages/base/src/runtime.ts") return `export { NODE_RUNTIME } from ${AMBIENT};`;
  if (!/^test\/faults\/(caller|clients)/.test(file)) return source;
  return `import { performance } from ${AMBIENT};${source.replace(/"node:(crypto|timers\/promises)"/g, AMBIENT)}`;
}

/** Bundles the simulation with the product's source, mutated if asked, and loads it. */
export async function loadSimulation(mutations: Mutation[] = []): Promise<typeof simulate> {
  const unused = new Set(mutations);
  const load = ({ path }) => {
    const file = relative(ROOT, path);
    let source = withSimulatedTime(file, readFileSync(path, "utf8"));
    for (const mutation of mutations) {
      const [mutated, text, replacement] = mutation;
      if (mutated !== file || !source.includes(text)) continue;
      source = source.replace(text, replacement);
      unused.delete(mutation);
    }
    return { contents: source, loader: "ts" };
  };
  const { outputFiles } = await build({
    entryPoints: [pathOf("schedule.ts")],
    absWorkingDir: ROOT,
    bundle: true,
    write: false,
    format: "cjs",
    platform: "node",
    target: "node20.19",
    loader: { ".avsc": "json" },
    conditions: ["statekeel-source"],
    external: Object.keys(JSON.parse(readFileSync(`${ROOT}/package.json`, "utf8")).dependencies),
    plugins: [{ name: "simulation", setup: ({ onLoad }) => onLoad({ filter: /\.ts$/ }, load) }],
  });
  for (const [file, text] of unused) throw new Error(`${file} no longer has "${text}"`);
  const module = { exports: {} };
  const code = `"use strict";${outputFiles[0].text}`;
  compileFunction(code, ["module", "require"], { filename: "simulation.js" })(
    module,
    createRequire(import.meta.url),
  );
  return module.exports.simulate;
}
