import { execFileSync } from "node:child_process";
import { chownSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { freePort, Process, removeFolder, scratchFolder } from "./process.ts";
import { ensure, majorOf } from "./programs.ts";

const NOBODY = 65_534;

function postgresProgram(): string {
  const program = { name: "postgres", conda: "postgresql>=18", brew: "postgresql@18" };
  try {
    return ensure({ ...program, suits: (path) => majorOf(path) >= 18 });
  } catch {
    return ensure({ ...program, apt: "postgresql", suits: (path) => majorOf(path) >= 14 });
  }
}

/** A real PostgreSQL on loopback, tuned as a competent user would, and syncing before each answer. */
export async function startPostgres(): Promise<{ url: string; version: string; stop(): Promise<void> }> {
  const bin = dirname(realpathSync(postgresProgram()));
  const folder = scratchFolder("postgres");
  const port = await freePort();
  // It refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) chownSync(folder, NOBODY, NOBODY);
  const options = { ...user, cwd: folder, env: { ...process.env, TZ: "UTC0" } };
  const data = join(folder, "data");
  execFileSync(
    join(bin, "initdb"),
    ["-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "-N"],
    options,
  );
  const settings = {
    listen_addresses: "127.0.0.1",
    unix_socket_directories: "",
    port,
    fsync: "on",
    synchronous_commit: "on",
    shared_buffers: "2GB",
    max_connections: 300,
    max_wal_size: "8GB",
    default_toast_compression: "lz4",
  };
  const flags = Object.entries(settings).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
  const server = new Process(join(bin, "postgres"), ["-D", data, ...flags], options);
  await server.says(/ready to accept connections/);
  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    version: /PostgreSQL \S+/.exec(server.output)?.[0] ?? "PostgreSQL",
    async stop() {
      await server.stop("SIGQUIT");
      removeFolder(folder);
    },
  };
}
