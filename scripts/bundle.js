// Bundles the workspaces into dist/, so that the one published package needs only public dependencies.
import { chmodSync, readFileSync, rmSync } from "node:fs";
import { build } from "esbuild";
import { build as buildPages, defaultClientConditions } from "vite";

const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

rmSync("dist", { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: { statekeel: "apps/cli/src/main.ts" },
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  loader: { ".avsc": "json" },
  conditions: ["statekeel-source"],
  external: Object.keys(dependencies),
  banner: { js: "#!/usr/bin/env node" },
  metafile: true,
});
chmodSync("dist/statekeel.js", 0o755);

await buildPages({
  root: "apps/console",
  base: "/console/",
  configFile: false,
  logLevel: "warn",
  resolve: { conditions: ["statekeel-source", ...defaultClientConditions] },
  // The content security policy allows nothing inline.
  build: {
    outDir: "../../dist/console",
    assetsDir: "",
    assetsInlineLimit: 0,
    modulePreload: false,
    emptyOutDir: true,
    cssTarget: ["chrome123", "firefox120", "safari17.5"],
  },
});

const swallowed = Object.keys(metafile.inputs).find((path) => path.includes("node_modules/"));
if (swallowed) throw new Error(`${swallowed} was bundled. Add its package to the root's dependencies.`);
