import { readFile } from "node:fs/promises";
import { badMapping, codeOf } from "./error.ts";
import { MemoryStore } from "./memory.ts";
import { Section } from "./section.ts";
import type { AgentSettings, McpServerSettings, StoreSettings } from "./settings.ts";
import type { Store } from "./store.ts";
import { getPath } from "./values.ts";

export interface OpenOptions {
  /** In place of `mcp.servers`. */
  servers?: McpServerSettings[];
  /** PEM text, in place of the file at `security.tls_ca`. */
  ca?: string;
}

const BLOCKS = ["file", "http", "mcp", "statekeel"];
const AGENT_ONLY = ["checkpoint", "durability", "retention", "on_error"];
const KNOWN = ["kind", "prefix", "timeout", "max_value_bytes", ...BLOCKS, ...AGENT_ONLY];

async function readCa(config: unknown): Promise<string | undefined> {
  const path = getPath(config, "security", "tls_ca");
  if (path == null) return undefined;
  return readFile(String(path), "utf8").catch((error) => {
    throw badMapping("security.tls_ca", `cannot read ${path}: ${codeOf(error)}.`);
  });
}

type Kind<K> = StoreSettings & { kind: K };
type Durable = Kind<Exclude<Store["kind"], "memory">>;

/** Takes the `store:` block, or an agent's whole settings. `kind: none` gives no store. */
export function open(config: Kind<"memory">, options?: OpenOptions): Promise<MemoryStore>;
export function open(config: Durable | (AgentSettings & { store: Durable }), options?: OpenOptions): Promise<Store>;
export function open(config: StoreSettings | AgentSettings, options?: OpenOptions): Promise<Store | undefined>;
export async function open(
  config: StoreSettings | AgentSettings,
  given: OpenOptions = {},
): Promise<Store | undefined> {
  const store = new Section("store", getPath(config, "store") ?? config, KNOWN);
  const local = {
    prefix: store.text("prefix"),
    timeoutMs: store.milliseconds("timeout"),
    maxValueBytes: store.integer("max_value_bytes", 1),
  };
  const remote = async () => ({ ...local, ca: given.ca ?? (await readCa(config)) });
  const { file, http, mcp, statekeel } = store.fields;

  const kind = store.text("kind");
  const block = BLOCKS.find((name) => store.has(name));
  if (kind === undefined && block)
    throw store.bad("kind", `must be set. To use store.${block}, set it to ${block}.`);
  switch (kind ?? "none") {
    case "none":
      return undefined;
    case "memory":
      process.emitWarning("The memory store is not durable: its records end with this process.", {
        code: "STATEKEEL_MEMORY_STORE",
      });
      return new MemoryStore(local);
    case "file":
      return (await import("./file/store.ts")).openFile(file, local);
    case "http":
      return (await import("./http.ts")).openHttp(http, await remote());
    case "mcp": {
      const servers = given.servers ?? getPath(config, "mcp", "servers");
      return (await import("./mcp/store.ts")).openMcp(mcp, servers, await remote());
    }
    case "statekeel":
      return (await import("./statekeel.ts")).openStatekeel(statekeel, await remote());
    default:
      throw store.bad("kind", `must be one of none, memory, ${BLOCKS.join(", ")}.`);
  }
}
