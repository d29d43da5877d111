import { Agent, type Dispatcher } from "undici";
import type { AdapterOptions } from "./adapter.ts";
import { badMapping, StoreError } from "./error.ts";
import type { Resolver } from "./secrets.ts";

export interface RemoteOptions extends AdapterOptions {
  ca?: string;
}

export interface HttpRequest {
  method: string;
  headers: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
const RESPONSE_BYTES_MAX = 256 * 2 ** 20;

export function checkUrl(text: string, place: string): URL {
  if (!URL.canParse(text)) throw badMapping(place, "is not a URL. Begin it with https://.");
  const url = new URL(text);
  if (url.protocol !== "https:" && !(url.protocol === "http:" && LOOPBACK.test(url.hostname))) {
    throw badMapping(place, "must use https://, or http:// on loopback.");
  }
  if (url.username || url.password) throw badMapping(place, "must not contain credentials. Put them in a header.");
  return url;
}

export function isSuccess(status: number): boolean {
  return status >= 200 && status < 300;
}

export function statusError(place: string, status: number): StoreError {
  const hint = status === 401 || status === 403 ? " Check the credentials in its headers." : "";
  return new StoreError(status === 413 ? "TooLarge" : "Io", `${place}: the server answered HTTP ${status}.${hint}`);
}

/** Kept-alive connections that send the configured headers. Redirects are not followed. */
export class HttpClient {
  readonly #agent: Agent;

  constructor(
    private readonly headers: Resolver<Record<string, string>>,
    ca?: string,
  ) {
    this.#agent = new Agent({
      connect: { ca },
      maxResponseSize: RESPONSE_BYTES_MAX,
      headersTimeout: 0,
      bodyTimeout: 0,
    });
  }

  async send(url: URL, request: HttpRequest): Promise<Dispatcher.ResponseData> {
    const type: object = request.body === undefined ? {} : { "content-type": "application/json" };
    const headers = { accept: "application/json", ...type, ...(await this.headers()), ...request.headers };
    return this.sendBare(url, { ...request, headers });
  }

  /** Without the configured headers, for a server that must not see them. */
  sendBare(url: URL, request: HttpRequest): Promise<Dispatcher.ResponseData> {
    return this.#agent.request({ ...request, origin: url.origin, path: url.pathname + url.search });
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }
}
