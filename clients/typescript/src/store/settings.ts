/** agentd's `store:` settings, and `kind: statekeel`. */
export interface StoreSettings {
  kind?: "none" | "memory" | "file" | "http" | "mcp" | "statekeel";
  prefix?: string;
  /** Seconds, or a whole number with `ms`, `s`, `m`, `h`, `d` or `w`. */
  timeout?: number | string;
  max_value_bytes?: number;
  file?: { path?: string; min_free?: string };
  http?: HttpSettings;
  mcp?: McpSettings;
  statekeel?: StatekeelSettings;
  /** This and the next three concern only the agent, and are ignored. */
  checkpoint?: unknown;
  durability?: unknown;
  retention?: unknown;
  on_error?: unknown;
}

export interface HttpSettings {
  base_url: string;
  headers?: Record<string, string>;
  put: HttpOperationSettings;
  get: HttpOperationSettings;
  list?: HttpOperationSettings;
  delete?: HttpOperationSettings;
}

export interface HttpOperationSettings {
  method?: string;
  url: string;
  body?: string;
  value?: string;
  keys?: string;
  conflict_status?: number;
}

export interface McpSettings {
  /** The name of one of `mcp.servers`. */
  server: string;
  put?: McpOperationSettings;
  get?: McpOperationSettings;
  list?: McpOperationSettings;
  delete?: McpOperationSettings;
}

export interface McpOperationSettings {
  tool: string;
  args?: string;
  ok?: string;
  conflict?: string;
  value?: string;
  keys?: string;
  /** Which tool errors of a get mean that the key is absent. Without it, a list must confirm each. */
  absent?: string;
}

export interface McpServerSettings {
  name: string;
  /** For Streamable HTTP, with `headers` and `oauth`. */
  endpoint?: string;
  headers?: Record<string, string>;
  oauth?: { issuer: string; client_id: string; client_secret: string; scope?: string };
  /** For stdio, with `args` and `env`. */
  command?: string;
  args?: string[];
  env?: Record<string, string>;
  [ignored: string]: unknown;
}

export interface StatekeelSettings {
  url: string;
  /** May hold `{{secret:…}}` or `{{secret-file:…}}`. */
  token?: string;
}

/** An agent's whole settings. */
export interface AgentSettings {
  store: StoreSettings;
  mcp?: { servers?: McpServerSettings[] };
  security?: { tls_ca?: string };
  [ignored: string]: unknown;
}
