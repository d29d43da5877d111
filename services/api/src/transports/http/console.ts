import { readdirSync, readFileSync } from "node:fs";
import { extname, join } from "node:path";
import type { FastifyInstance } from "fastify";
import type { ConsoleFiles } from "../../service.ts";

const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
};

const GUARDS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
};

/** A route for each of the console's files, which hold no data and so need no token. */
export function serveConsole(server: FastifyInstance, { folder, demo }: ConsoleFiles): void {
  for (const name of readdirSync(folder)) {
    const isPage = name === "index.html";
    const text = readFileSync(join(folder, name), "utf8");
    const body = isPage ? text.replace('data-demo="false"', `data-demo="${demo}"`) : text;
    // The other files have their hash in their name.
    const headers = {
      ...GUARDS,
      "content-type": `${TYPES[extname(name)]}; charset=utf-8`,
      "cache-control": isPage ? "no-cache" : "max-age=31536000, immutable",
    };
    for (const path of isPage ? ["/console", "/console/"] : [`/console/${name}`])
      server.get(path, async (_request, reply) => reply.headers(headers).send(body));
  }
}
