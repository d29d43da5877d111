import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { pipeline } from "node:stream";
import { getOrCreate, messageOf, pause } from "@statekeel/base";
import { type Backends, forwardingTargets, linkNameOf, type Member, memberTls } from "@statekeel/cluster";
import { onClose } from "@statekeel/http";
import { DEADLINE_MS, Problem } from "@statekeel/schemas";
import type { FastifyInstance, FastifyReply } from "fastify";
import { Pool } from "undici";
import type { Service } from "../../service.ts";
import { Caller } from "../../store/caller.ts";

/** The routes that need the store. The console's files and the OpenAPI document do not. */
const STORE_ROUTE = /^\/(v1\/|mcp$)/;
const HOP_HEADERS = ["connection", "keep-alive", "transfer-encoding", "expect", "upgrade"];
const RETRY_MS = 50;

type Answer = Awaited<ReturnType<Pool["request"]>>;

function withoutHopHeaders(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_HEADERS.includes(name)));
}

/** Passes requests on to the APIs of the format that serves, while that is not this process's. */
class Forwarder {
  readonly #pools = new Map<string, Pool>();
  #turn = 0;

  constructor(private readonly backends: Backends) {
    // Once this process serves, what the older ones have in hand will get no answer.
    backends.membership.onChange(() => {
      const targets = backends.membership.phase === "serving" ? [] : backends.membership.members.map(linkNameOf);
      for (const [name, pool] of this.#pools) {
        if (targets.includes(name)) continue;
        void pool.destroy();
        this.#pools.delete(name);
      }
    });
  }

  /** Waits for an API that takes the request, or until this process serves. Undefined in that case. */
  async forward(reply: FastifyReply): Promise<Answer | undefined> {
    const { membership } = this.backends;
    // The API that has the request decides how long it, or its client, may take.
    reply.raw.on("timeout", (socket) => socket.setTimeout(socket.timeout ?? 0));
    const hangUp = new AbortController();
    onClose(reply.request.raw, reply.raw, () => hangUp.abort());

    const giveUpAt = performance.now() + DEADLINE_MS;
    for (; membership.phase !== "serving"; await pause(RETRY_MS)) {
      if (performance.now() > giveUpAt || hangUp.signal.aborted)
        throw new Problem(
          "unavailable",
          "The store is being upgraded, and no API of its format answers. Nothing was done. Try again.",
        );
      const targets = forwardingTargets(membership.members, membership.phase);
      const target = targets[this.#turn++ % targets.length];
      const answer = target && (await this.#send(target, reply.request.raw, hangUp.signal));
      if (answer) return answer;
    }
    return undefined;
  }

  /** Undefined if none of the request was sent, so that it can go elsewhere. */
  #send(target: Member, raw: IncomingMessage, signal: AbortSignal): Promise<Answer | undefined> {
    const pool = getOrCreate(this.#pools, linkNameOf(target), () => {
      const connect = {
        ...memberTls({ identity: this.backends.identity, linkKey: target.linkKey }),
        timeout: 1000,
      };
      return new Pool(target.address, { connect, headersTimeout: 0, bodyTimeout: 0 });
    });
    let sent = false;
    async function* body(): AsyncGenerator<Buffer> {
      sent = true;
      yield* raw;
    }
    const request = {
      method: raw.method as string,
      path: raw.url as string,
      headers: withoutHopHeaders(raw.headers),
      signal,
    };
    return pool
      .request({ ...request, body: raw.method === "GET" || raw.method === "HEAD" ? null : (body() as never) })
      .catch((error) => {
        if (!sent) return undefined;
        throw new Problem(
          "unavailable",
          `The API that had the request gave no answer (${messageOf(error)}). A write may or may not have been stored. Try again.`,
        );
      });
  }
}

/** Comes before a request's token is checked or its body read: the API that answers does both. */
export function forwardWhileNotServing(server: FastifyInstance, service: Service): void {
  let forwarder: Forwarder | undefined;
  const forward = async (reply: FastifyReply): Promise<boolean> => {
    const { backends } = await service.opened(new Caller());
    forwarder ??= new Forwarder(backends);
    const answer = backends.membership.phase !== "serving" && (await forwarder.forward(reply));
    if (!answer) return false;
    reply.hijack().raw.writeHead(answer.statusCode, withoutHopHeaders(answer.headers));
    pipeline(answer.body, reply.raw, () => {});
    return true;
  };
  server.addHook("onRequest", (request, reply, next) => {
    if (service.serving || !STORE_ROUTE.test(request.routeOptions.url ?? "")) return next();
    forward(reply).then((answered) => answered || next(), next);
  });
}
