import { sendProblem } from "@statekeel/http";
import { Problem, quoted } from "@statekeel/schemas";
import type { FastifyReply, FastifyRequest } from "fastify";

const LOOPBACK = String.raw`localhost\.?|127(?:\.\d{1,3}){3}`;
const LOOPBACK_ADDRESS = new RegExp(`^(?:${LOOPBACK}|::1)$`, "i");
const LOOPBACK_AUTHORITY = new RegExp(String.raw`^(?:${LOOPBACK}|\[::1\])(?::\d+)?$`, "i");

export function isLoopback(address: string): boolean {
  return LOOPBACK_ADDRESS.test(address);
}

/**
 * Without tokens, being on this machine is the only credential, and any web page in a browser here has
 * it. `Origin` gives such a page away, and `Host` gives away one whose name was pointed at loopback.
 */
export function refuseForeignPages(request: FastifyRequest, reply: FastifyReply, next: () => void): void {
  const { host = "", origin } = request.headers;
  let detail: string | undefined;
  if (!LOOPBACK_AUTHORITY.test(host)) {
    detail = `The Host header is ${quoted(host)}. A store without tokens answers only to localhost or a loopback address.`;
  } else if (origin !== undefined && origin !== `${request.protocol}://${host}`) {
    detail = `The Origin header is ${quoted(origin)}. A store without tokens refuses requests from other sites' pages.`;
  }
  if (detail) void sendProblem(reply, new Problem("forbidden", detail));
  else next();
}
