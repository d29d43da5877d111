import { createParser } from "eventsource-parser";
import type { Dispatcher } from "undici";
import { stringifyJson } from "../../json.ts";
import { StoreError } from "../error.ts";
import { dig, type Fields, isObject, tryJson } from "../values.ts";
import { isSuccess, statusError, type Wire } from "../wire.ts";

const STATELESS = "2026-07-28";
const HANDSHAKE = "2025-11-25";
const CLIENT = { name: "@statekeel/client", version: "1" };
const STATELESS_META = {
  "io.modelcontextprotocol/protocolVersion": STATELESS,
  "io.modelcontextprotocol/clientCapabilities": {},
  "io.modelcontextprotocol/clientInfo": CLIENT,
};

interface Session {
  revision?: string;
  id?: string;
}

interface Reply {
  status: number;
  sessionId?: string;
  message: unknown;
}

function headersOf({ revision, id }: Session): Record<string, string> {
  return {
    accept: "application/json, text/event-stream",
    ...(revision && { "mcp-protocol-version": revision }),
    ...(id && { "mcp-session-id": id }),
  };
}

function headerText(text: string): string {
  return /^[!-~]+$/.test(text) ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;
}

/** A stream may carry other messages first, and may stay open after the answer. */
function answerInStream(body: Dispatcher.ResponseData["body"], id: number): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const decoder = new TextDecoder();
    const parser = createParser({
      onEvent({ data }) {
        const message = tryJson(data);
        if (!isObject(message) || message.id !== id || "method" in message) return;
        resolve(message);
        // A stream that ends soon keeps its connection for the next call.
        setTimeout(() => body.destroy(), 100).unref();
      },
    });
    body.on("data", (chunk) => parser.feed(decoder.decode(chunk, { stream: true })));
    body.on("error", reject).on("end", () => resolve(undefined));
  });
}

/** MCP over Streamable HTTP. The SDK's client would round every integer beyond 2^53. */
export class Connection {
  #session: Session = { revision: STATELESS };
  #renewal?: Promise<void>;
  #lastId = 0;

  constructor(
    private readonly url: URL,
    private readonly wire: Wire,
    private readonly place: string,
  ) {}

  async start(signal: AbortSignal): Promise<void> {
    const { message } = await this.#post(this.#session, "server/discover", {}, signal);
    const revisions = dig(message, "result", "supportedVersions");
    if (!Array.isArray(revisions) || !revisions.includes(STATELESS)) await this.#initialize(signal);
  }

  async request(method: string, params: Fields, signal: AbortSignal): Promise<Fields> {
    const session = this.#session;
    const reply = await this.#post(session, method, params, signal);
    if (reply.status !== 404 || !session.id) return this.#resultOf(reply, method);
    // The server has forgotten the session, so it did not run the request.
    if (this.#session === session) {
      this.#renewal ??= this.#initialize(signal).finally(() => {
        this.#renewal = undefined;
      });
      await this.#renewal;
    }
    return this.#resultOf(await this.#post(this.#session, method, params, signal), method);
  }

  async close(timeoutMs: number): Promise<void> {
    if (this.#session.id) {
      const request = {
        method: "DELETE",
        headers: headersOf(this.#session),
        signal: AbortSignal.timeout(timeoutMs),
      };
      // A session that cannot be ended expires by itself.
      await this.wire
        .send(this.url, request)
        .then(({ body }) => body.dump())
        .catch(() => {});
    }
    await this.wire.close();
  }

  async #initialize(signal: AbortSignal): Promise<void> {
    const params = { protocolVersion: HANDSHAKE, capabilities: {}, clientInfo: CLIENT };
    const reply = await this.#post({}, "initialize", params, signal);
    const session = { revision: String(this.#resultOf(reply, "initialize").protocolVersion), id: reply.sessionId };
    const body = JSON.stringify({ jsonrpc: "2.0", method: "notifications/initialized" });
    const response = await this.wire.send(this.url, { method: "POST", headers: headersOf(session), body, signal });
    await response.body.dump();
    this.#session = session;
  }

  async #post(session: Session, method: string, given: Fields, signal: AbortSignal): Promise<Reply> {
    const id = ++this.#lastId;
    const headers = headersOf(session);
    const params = { ...given };
    if (session.revision === STATELESS) {
      params._meta = { ...(params._meta as Fields), ...STATELESS_META };
      headers["mcp-method"] = method;
      if (typeof params.name === "string") headers["mcp-name"] = headerText(params.name);
    }
    const body = stringifyJson({ jsonrpc: "2.0", id, method, params });
    const response = await this.wire.send(this.url, { method: "POST", headers, body, signal });
    const streamed = String(response.headers["content-type"]).startsWith("text/event-stream");
    return {
      status: response.statusCode,
      sessionId: response.headers["mcp-session-id"]?.toString(),
      message: streamed ? await answerInStream(response.body, id) : tryJson(await response.body.text()),
    };
  }

  #resultOf({ status, message }: Reply, method: string): Fields {
    if (!isSuccess(status)) throw statusError(this.place, status);
    const result = dig(message, "result");
    if (isObject(result) && (result.resultType ?? "complete") === "complete") return result;
    const code = dig(message, "error", "code");
    const problem = typeof code === "number" ? `JSON-RPC error ${code}` : "no result";
    const kind = dig(message, "error", "data", "code") === "too_large" ? "TooLarge" : "Io";
    throw new StoreError(kind, `${this.place}: the server answered ${method} with ${problem}.`);
  }
}
