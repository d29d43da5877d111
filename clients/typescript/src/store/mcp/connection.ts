import {
  Client,
  ProtocolError,
  SdkHttpError,
  StreamableHTTPClientTransport,
  specTypeSchemas,
} from "@modelcontextprotocol/client";
import { withTimeout } from "../deadline.ts";
import { StoreError } from "../error.ts";
import { type HttpClient, statusError } from "../http-client.ts";
import type { Section } from "../section.ts";
import { type Fields, getPath, tryJson } from "../values.ts";
import { httpTransport } from "./http.ts";
import { stdioTransport } from "./stdio.ts";

/** The SDK's client, connected at the first request, and again once its session or its process has ended. */
export class McpConnection {
  #client?: Promise<Client>;

  constructor(
    private readonly server: Section,
    private readonly http: HttpClient,
    private readonly timeoutMs: number,
  ) {}

  async request(method: string, params: Fields, signal: AbortSignal, isRepeat = false): Promise<Fields> {
    this.#client ??= this.#connect(signal);
    const connecting = this.#client;
    let client: Client | undefined;
    try {
      client = await connecting;
      if (client.transport) {
        const { json } = await client.request({ method, params }, specTypeSchemas.Result, {
          signal,
          timeout: this.timeoutMs,
        });
        return getPath(tryJson(json as string), "result") as Fields;
      }
    } catch (error) {
      const isSessionLost = error instanceof SdkHttpError && error.status === 404 && client?.transport?.sessionId;
      if (!client && this.#client === connecting) this.#client = undefined;
      if (!isSessionLost || isRepeat) throw this.#translate(error, method);
    }
    // The server did not run the request: it had forgotten the session, or its process had ended.
    if (this.#client === connecting) this.#client = undefined;
    if (isRepeat) throw new StoreError("Io", `${this.server.place}: the server's process ended.`);
    return this.request(method, params, signal, true);
  }

  async close(): Promise<void> {
    const client = await this.#client?.catch(() => undefined);
    const transport = client?.transport;
    // A session that cannot be ended expires by itself.
    if (transport instanceof StreamableHTTPClientTransport)
      await withTimeout(this.timeoutMs, "Ending the session", () => transport.terminateSession()).catch(() => {});
    await client?.close();
    await this.http.close();
  }

  async #connect(signal: AbortSignal): Promise<Client> {
    const isStdio = this.server.has("command");
    const transport = await (isStdio
      ? stdioTransport(this.server)
      : httpTransport(this.server, this.http, this.timeoutMs));
    // Some stdio servers exit if anything comes before `initialize`.
    const versionNegotiation = { mode: isStdio ? "legacy" : "auto" } as const;
    const client = new Client({ name: "@statekeel/client", version: "1" }, { versionNegotiation });
    await client.connect(transport, { signal, timeout: this.timeoutMs }).catch(async (error) => {
      await transport.close();
      throw error;
    });
    return client;
  }

  /** The SDK's messages may quote the server's answer, so only codes are kept. */
  #translate(error: unknown, method: string): unknown {
    const { place } = this.server;
    if (error instanceof SdkHttpError) return statusError(place, error.status);
    if (!(error instanceof ProtocolError)) return (error as Error).cause ?? error;
    const kind = getPath(error.data, "code") === "too_large" ? "TooLarge" : "Io";
    return new StoreError(kind, `${place}: the server answered ${method} with JSON-RPC error ${error.code}.`);
  }
}
