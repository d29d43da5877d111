import { randomBytes } from "node:crypto";
import type { User } from "../measure.ts";
import { envelope } from "../prose.ts";
import { succeeded, type Wire } from "../wire.ts";

const KEYS_PER_AGENT = 16;

/** One way to reach a store. Both throw unless they succeed. */
export interface Route {
  put(key: string, seq: number, envelope: string): Promise<unknown>;
  get(key: string): Promise<unknown>;
  /** The envelope in what `get` gave. */
  envelopeIn?(answer): string;
  close?(): unknown;
}

const putBody = (key: string, seq: number, state: string) => `{"key":"${key}","seq":${seq},"state":${state}}`;

export function overHttp(wire: Wire): Route {
  return {
    put: (...put) => succeeded(wire.post("/v1/state.put", putBody(...put))),
    get: (key) => succeeded(wire.post("/v1/state.get", `{"key":"${key}"}`)),
    close: () => wire.close(),
  };
}

export function overRest(wire: Wire): Route {
  return {
    put: (key, seq, state) => succeeded(wire.send("PUT", `/v1/kv/${key}?seq=${seq}`, state)),
    get: (key) => succeeded(wire.send("GET", `/v1/kv/${key}`)),
    close: () => wire.close(),
  };
}

const REVISION = "2026-07-28";
const MCP_META = `"_meta":{"io.modelcontextprotocol/protocolVersion":"${REVISION}","io.modelcontextprotocol/clientCapabilities":{}}`;

export function overMcp(wire: Wire): Route {
  const call = (name: string, body: string) =>
    succeeded(
      wire.post(
        "/mcp",
        `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"${name}","arguments":${body},${MCP_META}}}`,
        `mcp-protocol-version: ${REVISION}\r\nmcp-method: tools/call\r\nmcp-name: ${name}\r\n`,
      ),
    );
  return {
    put: (...put) => call("state.put", putBody(...put)),
    get: (key) => call("state.get", `{"key":"${key}"}`),
    envelopeIn: (answer) => JSON.stringify(JSON.parse(answer).result.structuredContent.state),
    close: () => wire.close(),
  };
}

/** An agent that checkpoints its own few keys in turn, each put with the next seq. */
export class Agent {
  readonly scope = `bench/${randomBytes(6).toString("hex")}`;
  readonly #acknowledged = new Map<string, string>();
  #puts = 0;
  #gets = 0;

  constructor(
    private readonly route: Route,
    private readonly bytes = 1024,
  ) {}

  async put(): Promise<void> {
    const seq = ++this.#puts;
    const key = this.#keyAt(seq);
    const state = envelope(seq, this.bytes, Math.floor(seq / KEYS_PER_AGENT));
    await this.route.put(key, seq, state);
    this.#acknowledged.set(key, state);
  }

  get(): Promise<unknown> {
    return this.route.get(this.#keyAt(this.#gets++));
  }

  async putAndGet(): Promise<void> {
    await this.put();
    await this.route.get(this.#keyAt(this.#puts));
  }

  async as(step: "put" | "get" | "putAndGet"): Promise<User> {
    while (step === "get" && this.#puts < KEYS_PER_AGENT) await this.put();
    const { envelopeIn = String } = this.route;
    return {
      step: () => this[step](),
      verify: async () => {
        for (const [key, state] of this.#acknowledged) {
          if (envelopeIn(await this.route.get(key)) !== state)
            throw new Error(`${key} did not read back as it was put`);
        }
      },
      close: () => this.route.close?.(),
    };
  }

  #keyAt(turn: number): string {
    return `${this.scope}/run/${turn % KEYS_PER_AGENT}`;
  }
}

export function many<T>(count: number, make: () => T | Promise<T>): Promise<T[]> {
  return Promise.all(Array.from({ length: count }, make));
}
