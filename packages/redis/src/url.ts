import { FatalError } from "@statekeel/base";

export interface RedisTarget {
  mode: "single" | "sentinel" | "cluster";
  tls: boolean;
  nodes: { host: string; port: number }[];
  username: string | undefined;
  password: string | undefined;
  /** The name under which the sentinels know the primary. */
  primary: string;
  db: number;
  /** For messages: it has no credentials in it. */
  place: string;
}

const FORMS =
  "--redis must be a URL such as redis://localhost:6379, redis+sentinel://HOST:PORT,HOST:PORT/NAME or " +
  "redis+cluster://HOST:PORT,HOST:PORT. Write rediss for TLS, and percent-encode the password.";

/** The error never quotes the URL, which may hold a password. */
export function parseRedisUrl(text: string): RedisTarget {
  const [, secure, mode = "single", credentials = "", hosts = "", path = ""] =
    /^redis(s?)(?:\+(sentinel|cluster))?:\/\/([^/]*@)?([^/@?#]+)\/?([^?#]*)$/.exec(text) ?? [];
  const segments = path.split("/").filter(Boolean);
  const primary = mode === "sentinel" ? segments.shift() : "";
  const db = Number(segments[0] ?? 0);
  try {
    const urls = hosts.split(",").map((host) => new URL(`redis://${credentials}${host}`));
    const [first] = urls as [URL];
    const fits = mode === "single" ? urls.length === 1 : mode === "sentinel" || db === 0;
    if (!hosts || !fits || primary === undefined || segments.length > 1 || !Number.isInteger(db)) throw new Error();
    return {
      mode: mode as RedisTarget["mode"],
      tls: secure === "s",
      nodes: urls.map(({ hostname, port }) => ({
        host: hostname.replace(/^\[|\]$/g, ""),
        port: Number(port || (mode === "sentinel" ? 26_379 : 6379)),
      })),
      username: decodeURIComponent(first.username) || undefined,
      password: decodeURIComponent(first.password) || undefined,
      primary,
      db,
      place: `Redis at ${hosts}`,
    };
  } catch {
    throw new FatalError(FORMS);
  }
}
