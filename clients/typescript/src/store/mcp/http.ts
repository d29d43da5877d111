import {
  ClientCredentialsProvider,
  type FetchLike,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import type { Dispatcher } from "undici";
import { parseEvents } from "../../event-stream.ts";
import { checkUrl, type HttpClient } from "../http-client.ts";
import { compileSecret } from "../secrets.ts";
import type { Section } from "../section.ts";
import type { Fields } from "../values.ts";
import { decode, encode } from "./exact.ts";

/** A stream may carry other messages first, and may stay open after the answer. */
async function readStreamedAnswer(body: Dispatcher.ResponseData["body"], id: unknown): Promise<Fields | undefined> {
  for await (const { data = "" } of parseEvents(body.iterator({ destroyOnReturn: false }))) {
    const message = decode(data);
    if (!message || message.id !== id || "method" in message) continue;
    // A stream that ends soon keeps its connection for the next call.
    body.on("error", () => {}).resume();
    setTimeout(() => body.destroy(), 100).unref();
    return message;
  }
  return undefined;
}

/** The SDK's `fetch`, for the endpoint and for OAuth. It turns each answer into plain JSON. */
function exactFetch(endpoint: URL, http: HttpClient, place: string, timeoutMs: number): FetchLike {
  return async (address, { method = "GET", ...init } = {}) => {
    const url = checkUrl(String(address), place);
    const isEndpoint = url.href === endpoint.href;
    // A stream of the server's own messages is of no use here, and would keep the process alive.
    if (isEndpoint && method === "GET") return new Response(null, { status: 405 });
    const text = init.body?.toString();
    const message = isEndpoint && text ? JSON.parse(text) : undefined;
    const headers = Object.fromEntries(new Headers(init.headers));
    // In a session, the SDK leaves the request of a call that timed out open.
    const signal = AbortSignal.timeout(timeoutMs);
    const request = { method, headers, body: message ? encode(message) : text, signal };
    const response = await (isEndpoint ? http.send(url, request) : http.sendBare(url, request));
    const answer = String(response.headers["content-type"]).startsWith("text/event-stream")
      ? await readStreamedAnswer(response.body, message?.id)
      : decode(await response.body.text());
    return new Response(answer && JSON.stringify(answer), {
      status: response.statusCode,
      headers: { ...response.headers, "content-type": "application/json" } as Record<string, string>,
    });
  };
}

async function oauthProvider(server: Section): Promise<ClientCredentialsProvider> {
  const oauth = server.section("oauth", ["issuer", "client_id", "client_secret", "scope"]);
  const secret = await compileSecret(oauth.required("client_secret"), oauth.at("client_secret"));
  checkUrl(oauth.required("issuer"), oauth.at("issuer"));
  return new ClientCredentialsProvider({
    expectedIssuer: oauth.required("issuer"),
    clientId: oauth.required("client_id"),
    clientSecret: await secret(),
    scope: oauth.text("scope"),
    // Its warnings would quote the server's answers on the console.
    logger: {},
  });
}

export async function httpTransport(
  server: Section,
  http: HttpClient,
  timeoutMs: number,
): Promise<StreamableHTTPClientTransport> {
  const endpoint = checkUrl(server.required("endpoint"), server.at("endpoint"));
  return new StreamableHTTPClientTransport(endpoint, {
    fetch: exactFetch(endpoint, http, server.at("oauth"), timeoutMs),
    requestInit: { redirect: "manual" },
    authProvider: server.has("oauth") ? await oauthProvider(server) : undefined,
  });
}
