import { McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
import { parseJson, stringifyJson } from "../../src/json.ts";

export class Shelf extends Map {
  /** Gives the version in the way, if there is one. */
  save(name, version, doc) {
    const old = this.get(name);
    if (old && old.version >= version && stringifyJson(old.doc) !== stringifyJson(doc)) return old.version;
    this.set(name, { name, version, doc });
    return undefined;
  }

  under(start) {
    const live = [...this.values()].filter(({ name, doc }) => name.startsWith(start) && doc.state !== null);
    return live.map(({ name, version }) => ({ name, version })).reverse();
  }
}

export function shelfTools(shelf) {
  const server = new McpServer({ name: "shelf", version: "1.0.0" });
  const tool = (name, shape, run) =>
    server.registerTool(name, { inputSchema: z.object(shape) }, async (args) => ({
      content: [{ type: "text", text: stringifyJson(run(args)) }],
    }));
  const name = z.string();
  // The SDK rounds large numbers, so this server takes them inside strings.
  tool("shelve", { name, version: z.string(), doc: z.string() }, (args) => {
    const blocker = shelf.save(args.name, parseJson(args.version), parseJson(args.doc));
    return { outcome: blocker ? "stale" : "saved", blocker };
  });
  tool("fetch", { name }, (args) => {
    if (args.name === "broken") throw new Error("the disk is on fire");
    if (!shelf.has(args.name)) throw new Error("not on the shelf");
    return shelf.get(args.name);
  });
  tool("browse", { start: name }, ({ start }) => shelf.under(start));
  tool("discard", { key: name }, ({ key }) => shelf.delete(key));
  return server;
}
