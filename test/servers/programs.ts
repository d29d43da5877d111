import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";

/** Installed servers are kept between checkouts. Root's are where the user that PostgreSQL runs as can read them. */
export const CACHE =
  process.getuid?.() === 0
    ? "/var/cache/statekeel"
    : join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "statekeel");

export interface Program {
  name: string;
  /** Its packages, by package manager. */
  conda?: string;
  brew?: string;
  apt?: string;
  /** Whether a copy that is already there is new enough. */
  suits?(path: string): boolean;
}

export function onPath(name: string, extra: string[] = []): string[] {
  const folders = [...(process.env.PATH ?? "").split(delimiter), ...extra];
  return folders.map((folder) => join(folder, name)).filter((path) => existsSync(path));
}

/** The first number in what a program says of its version. */
export function majorOf(path: string, flag = "--version"): number {
  const { stdout, stderr } = spawnSync(path, [flag], { encoding: "utf8" });
  return Number(/(\d+)\.\d+|"(\d+)"/.exec(`${stdout}${stderr}`)?.slice(1).find(Boolean));
}

export function run(command: string, args: string[], env = {}): void {
  console.error(`+ ${command} ${args.join(" ")}`);
  execFileSync(command, args, { stdio: ["ignore", 2, 2], env: { ...process.env, ...env } });
}

function foldersOf(program: Program): string[] {
  const debian = "/usr/lib/postgresql";
  return [
    join(CACHE, program.name, "bin"),
    ...["/opt/homebrew", "/usr/local"].map((prefix) => `${prefix}/opt/${program.brew}/bin`),
    ...(existsSync(debian) ? readdirSync(debian).map((version) => join(debian, version, "bin")) : []),
  ];
}

function installers({ name, conda, brew, apt }: Program): (() => void)[] {
  const ways = [];
  const mamba = ["micromamba", "mamba", "conda"].flatMap((manager) => onPath(manager))[0];
  if (mamba && conda) {
    const channel = ["--override-channels", "-c", "conda-forge"];
    ways.push(() => run(mamba, ["create", "-y", "-q", "-p", join(CACHE, name), ...channel, conda]));
  }
  if (brew && onPath("brew")[0]) ways.push(() => run("brew", ["install", brew]));
  if (apt && onPath("apt-get")[0]) {
    const aptGet = (...args: string[]) =>
      process.getuid?.() === 0
        ? run("apt-get", args, { DEBIAN_FRONTEND: "noninteractive" })
        : run("sudo", ["apt-get", ...args]);
    ways.push(() => {
      aptGet("update", "-q");
      aptGet("install", "-y", "-q", "--no-install-recommends", apt);
    });
  }
  return ways;
}

/** The path of a program, which is installed first if need be. */
export function ensure(program: Program): string {
  const find = () => onPath(program.name, foldersOf(program)).find((path) => program.suits?.(path) ?? true);
  mkdirSync(CACHE, { recursive: true });
  for (const install of [() => {}, ...installers(program)]) {
    try {
      install();
    } catch (error) {
      console.error(`That did not install ${program.name}: ${(error as Error).message}`);
    }
    const path = find();
    if (path) return path;
  }
  throw new Error(
    `${program.name} (${program.conda ?? program.apt}) is needed. Put it on PATH, or install micromamba, Homebrew or apt.`,
  );
}
