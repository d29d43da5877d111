import { pause } from "@statekeel/base";
import { primariesOf, type RedisClient } from "@statekeel/redis";

/** Asks for new snapshots and append-only files. A Redis that forbids it replaces them on its own schedule. */
export async function renewFiles(client: RedisClient): Promise<void> {
  for (const server of primariesOf(client)) {
    const ask = async (command: string, ...args: string[]): Promise<string> => {
      try {
        return JSON.stringify(await server.call(command, args));
      } catch (error) {
        if (/NOPERM|unknown (sub)?command|not allowed/i.test((error as Error).message)) return "";
        // A save that is under way began too early to count.
        if (!/in progress/i.test((error as Error).message)) throw error;
        await pause(500);
        return ask(command, ...args);
      }
    };
    if (/\d/.test(await ask("config", "get", "save"))) await ask("bgsave", "schedule");
    if ((await ask("info", "persistence")).includes("aof_enabled:1")) await ask("bgrewriteaof");
  }
}

export async function fullestServer(client: RedisClient): Promise<{ used: number; max: number }> {
  const servers = await Promise.all(
    primariesOf(client).map(async (server) => {
      const info = await server.info("memory");
      const field = (name: string): number => Number(new RegExp(`^${name}:(\\d+)`, "m").exec(info)?.[1] ?? 0);
      return { used: field("used_memory"), max: field("maxmemory") };
    }),
  );
  const fullness = ({ used, max }: { used: number; max: number }): number =>
    used / (max || Number.MAX_SAFE_INTEGER);
  return servers.reduce((fullest, server) => (fullness(server) > fullness(fullest) ? server : fullest));
}
