import { setTimeout as sleep } from "node:timers/promises";
import { Http } from "./http.ts";
import { callTool, HANDSHAKE, STATELESS } from "./mcp.ts";

export const TRANSPORTS = ["http", STATELESS, HANDSHAKE];

/**
 * An agent that treats its store as agentd does: one request at a time, each on a new connection,
 * three quick tries, and a halt on a conflict over a key that it knows.
 */
export class Agentd {
  /** The errors after which it tried again. */
  readonly retried: string[] = [];
  readonly #seqs = new Map<string, number>();

  constructor(
    private readonly urlOf: () => string,
    private readonly transport: string,
    readonly instance: string,
  ) {}

  async put(kind: string, id: string, state: unknown): Promise<void> {
    const key = this.#key(kind, id);
    const known = this.#seqs.get(key);
    const seq = (known ?? 0) + 1;
    const envelope = {
      id,
      instance: this.instance,
      kind,
      seq,
      state,
      ts: Date.now(),
      ...(this.transport === HANDSHAKE && { v: 2 }),
    };
    const answer = await this.#call("state.put", { key, seq, state: envelope });
    if (!answer.ok && known !== undefined) throw new Error(`halted: a conflict on ${key} at ${seq}`);
    this.#seqs.set(key, answer.ok ? seq : answer.latest);
    if (!answer.ok) await this.put(kind, id, state);
  }

  async get(kind: string, id: string) {
    const key = this.#key(kind, id);
    const envelope = await this.#call("state.get", this.transport === "http" ? { key } : { key, seq: null });
    if (envelope) this.#seqs.set(key, envelope.seq);
    return envelope?.state;
  }

  async list(kind: string): Promise<string[]> {
    const prefix = this.#key(kind, "");
    return (await this.#call("state.list", { prefix })).keys.map(({ key }) => key.slice(prefix.length));
  }

  async delete(kind: string, id: string): Promise<void> {
    await this.#call("state.delete", { key: this.#key(kind, id) });
    this.#seqs.delete(this.#key(kind, id));
  }

  #key(kind: string, id: string): string {
    return `agentd/${this.instance}/${kind}/${id}`;
  }

  async #call(name: string, body) {
    for (const waitMs of [50, 100]) {
      try {
        return await this.#attempt(name, body);
      } catch (error) {
        this.retried.push(error.message);
        await sleep(waitMs);
      }
    }
    return this.#attempt(name, body);
  }

  async #attempt(name: string, body) {
    const http = new Http(this.urlOf(), { connection: "close", "idempotency-key": "recurs#1" }, 10_000);
    if (this.transport === "http") {
      const answer = await http.call(name, body);
      if (answer.status === 404) return null;
      if (answer.status === 200 || answer.status === 409) return answer.body;
      throw new Error(`halted: ${answer.text}`);
    }
    const { result, error } = (
      await callTool(http, this.transport, name, { ...body, _meta: { "agent/instance": this.instance } })
    ).body;
    if (error) throw new Error(`halted: ${error.message}`);
    if (name !== "state.get") return result.structuredContent;
    return result.isError ? null : result.structuredContent.state;
  }
}
