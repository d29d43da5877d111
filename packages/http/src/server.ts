import { type IncomingMessage, STATUS_CODES } from "node:http";
import { finished } from "node:stream/promises";
import type { TlsOptions } from "node:tls";
import { type Logger, messageOf, withTimeout } from "@statekeel/base";
import { Problem, quoted, serialize } from "@statekeel/schemas";
import Fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from "fastify";

export const JSON_TYPE = "application/json; charset=utf-8";

const DISCARD_MS = 1000;

/** A sender that is cut off in mid-body sees a reset, not our answer, so let it finish if that is quick. */
export async function discardBody(request: IncomingMessage): Promise<void> {
  if (!request.complete) await withTimeout(finished(request.resume()), DISCARD_MS, "the sender").catch(() => {});
}

export function problemBody({ status, code, detail, extra }: Problem): string | Buffer {
  return serialize({ title: STATUS_CODES[status], status, code, detail, ...extra });
}

export async function sendProblem(reply: FastifyReply, problem: Problem): Promise<FastifyReply> {
  await discardBody(reply.request.raw);
  const { status } = problem;
  if (status === 429 || status === 503) reply.header("retry-after", "1");
  if (status === 401) reply.header("www-authenticate", 'Bearer realm="statekeel"');

  return reply.code(status).header("content-type", "application/problem+json").send(problemBody(problem));
}

/** Anything but a `Problem` is our fault. It is logged, and must never pass for an answer about the data. */
export function asProblem(error: unknown, logger: Logger, fields: object = {}): Problem {
  if (error instanceof Problem) return error;
  logger.error({ ...fields, stack: (error as Error | undefined)?.stack }, `a request failed: ${messageOf(error)}`);
  return new Problem("unavailable", "The server met an internal error, which its log describes.");
}

export interface Certificate {
  cert: string;
  key: string;
}

export interface ServerSettings {
  /** Completes the error for an unknown route. */
  describeRoutes: string;
  /** How long a client may take over its handshake or its headers, or stall in a body or an answer. */
  clientTimeoutMs: number;
  tls?: (Certificate & Pick<TlsOptions, "pskCallback">) | undefined;
}

/** A server on which every error is a problem document, and routes read their own bodies through an `IncomingRequest`. */
export function createServer(
  logger: Logger,
  { describeRoutes, clientTimeoutMs, tls }: ServerSettings,
): FastifyInstance {
  const limits = { headersTimeout: clientTimeoutMs, connectionsCheckingInterval: clientTimeoutMs / 4 };
  const transport = tls ? { https: { ...limits, ...tls, handshakeTimeout: clientTimeoutMs } } : { http: limits };
  const server = Fastify({
    ...(transport as object),
    connectionTimeout: clientTimeoutMs,
    requestTimeout: 4 * clientTimeoutMs,
    // Longer than a load balancer's usual minute, so that it is the one to close.
    keepAliveTimeout: 72_000,
    // Requests that reach a draining server on an open connection are served, not refused.
    return503OnClosing: false,
    frameworkErrors: (_error, _request, reply) =>
      void sendProblem(reply, new Problem("bad_request", "The URL is not valid. Percent-encode it as UTF-8.")),
  });
  // Fastify would choose a parser by content type, and what `curl -d` sends is as good as any.
  for (const method of ["POST", "PUT", "DELETE", "PATCH", "OPTIONS"]) {
    server.addHttpMethod(method, { hasBody: false, overrideExisting: true });
  }
  server.setErrorHandler((error, _request, reply) => sendProblem(reply, asProblem(error, logger)));
  server.setNotFoundHandler((request: FastifyRequest, reply: FastifyReply) => {
    const route = quoted(`${request.method} ${request.url.split("?")[0]}`);
    return sendProblem(reply, new Problem("unknown_route", `There is no route ${route}. ${describeRoutes}`));
  });
  return server;
}
