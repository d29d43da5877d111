import { hash, randomBytes, randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdir, readdir, readFile, realpath, rename, rm, symlink, writeFile } from "node:fs/promises";
import { connect, createServer, type Server } from "node:net";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, StoreError } from "../error.ts";

/**
 * The lock is a listening socket, so the kernel ends it with its process. A file with a pid in it
 * would be fooled by a reused pid, as in every restarted container.
 */

export type Unlock = () => Promise<void>;

const ATTEMPTS = 5;
const SOCKET_PATH_BYTES_MAX = 100;

async function listen(path: string): Promise<Server> {
  const server = createServer((socket) => socket.destroy()).unref();
  await once(server.listen({ path, exclusive: true }), "listening");
  return server;
}

async function isListening(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, "connect");
    return true;
  } catch (error) {
    return !["ECONNREFUSED", "ENOENT"].includes(codeOf(error));
  } finally {
    socket.destroy();
  }
}

/** Each contender shows its socket and then looks for others, so two can never both find none. */
async function lockWithSocket(folder: string): Promise<Unlock | undefined> {
  const id = randomBytes(8).toString("hex");
  const own = `${id}.lock`;
  const tooLong = Buffer.byteLength(join(folder, own)) > SOCKET_PATH_BYTES_MAX;
  const shortPath = tooLong ? `/tmp/statekeel-${id}` : folder;
  if (tooLong) await symlink(folder, shortPath);
  let server: Server | undefined;
  const unlock = async (): Promise<void> => {
    server?.close();
    await rm(join(folder, own), { force: true });
  };
  try {
    // Until it listens it would look stale, so it starts under another name.
    server = await listen(join(shortPath, id));
    await rename(join(folder, id), join(folder, own));
    for (const name of await readdir(folder)) {
      if (name === own || !name.endsWith(".lock")) continue;
      if (await isListening(join(shortPath, name))) return void (await unlock());
      await rm(join(folder, name), { force: true });
    }
    return unlock;
  } catch (error) {
    await unlock();
    throw error;
  } finally {
    if (tooLong) await rm(shortPath);
  }
}

async function lockWithPipe(folder: string): Promise<Unlock | undefined> {
  const name = hash("sha256", await realpath(folder));
  try {
    const server = await listen(`\\\\.\\pipe\\statekeel-${name}`);
    return async () => void server.close();
  } catch (error) {
    if (codeOf(error) === "EADDRINUSE") return undefined;
    throw error;
  }
}

export async function lock(root: string): Promise<Unlock> {
  const folder = join(root, "locks");
  const processFile = join(folder, "holder");
  await mkdir(folder, { recursive: true, mode: 0o700 });
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    if (attempt > 0) await sleep(randomInt(5, 50));
    const unlock = await (process.platform === "win32" ? lockWithPipe(folder) : lockWithSocket(folder));
    if (!unlock) continue;
    // The name is a courtesy: a full disk must not stop the store from being read.
    await writeFile(processFile, `process ${process.pid} on ${hostname()}`).catch(() => {});
    return unlock;
  }
  const locker = (await readFile(processFile, "utf8").catch(() => "")) || "another process";
  throw new StoreError(
    "Io",
    `store.file: ${root} is locked by ${locker}. Stop it, or set another store.file.path.`,
  );
}
