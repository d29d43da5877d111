// Brings a checkout up to date: installs when the lock file has changed, then builds. Needs only Node and npm.
import { spawnSync } from "node:child_process";
import { hash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const root = new URL("..", import.meta.url);

function npm(command) {
  const env = { ...process.env, TURBO_TELEMETRY_DISABLED: "1" };
  // Standard output is left to whatever runs next.
  const { status } = spawnSync(`npm ${command}`, {
    cwd: fileURLToPath(root),
    env,
    shell: true,
    stdio: ["ignore", 2, 2],
  });
  if (status !== 0) process.exit(status ?? 1);
}

const marker = new URL("node_modules/.statekeel-lock", root);
const lock = hash("sha256", readFileSync(new URL("package-lock.json", root)));
if (!existsSync(marker) || readFileSync(marker, "utf8") !== lock) {
  npm("ci --include=dev --ignore-scripts --no-audit --no-fund");
  writeFileSync(marker, lock);
}
npm("run --silent build");
