import { timingSafeEqual } from "node:crypto";
import { Budget, IncomingRequest } from "@statekeel/http";
import { BATCH_BYTES_MAX, FORMAT_VERSION, MIB, Problem } from "@statekeel/schemas";
import type { FastifyInstance } from "fastify";
import { Packr } from "msgpackr";
import { Pool } from "undici";
import { authorizationFor, type LinkSecrets, memberTls } from "./link-keys.ts";
import type { Handshake, Reply, Submission, WriterEndpoint } from "./writer-endpoint.ts";

/** Both ends of the link from an API to a writer in another process: MessagePack over HTTP. */

/** Commands differ between formats, so a process of another format finds no such route. */
const ROUTE = `/internal/v${FORMAT_VERSION}/writer`;
const BUDGET_BYTES = 384 * MIB;
/** A writer that is silent for this long is asked again, in a new term. */
const SILENCE_MS = 4000;

type Call =
  | { method: "handshake"; partitionIndex: number; above: number }
  | { method: "submit"; partitionIndex: number; term: number; submissions: Submission[] };

/** Payloads are copied out, or each cached row would keep its whole request in memory. */
const packr = new Packr({ copyBuffers: true });

/** `open` gives nothing until the process has reached its back ends. */
export function serveWriter(
  server: FastifyInstance,
  open: () => { writer: WriterEndpoint; secrets: LinkSecrets } | undefined,
): void {
  const budget = new Budget(BUDGET_BYTES).share("members");
  let pass: Buffer | undefined;
  server.post(ROUTE, async (request, reply) => {
    const opened = open();
    if (!opened) throw new Problem("unavailable", "This writer is still starting.");
    pass ??= Buffer.from(authorizationFor(opened.secrets, ROUTE));
    const offered = Buffer.from(request.headers.authorization ?? "");
    if (offered.length !== pass.length || !timingSafeEqual(offered, pass)) {
      throw new Problem("unauthorized", "Only the processes of this store may use this route.");
    }
    const incoming = new IncomingRequest(request.raw, reply.raw, budget);
    const call: Call = packr.unpack(await incoming.body(BATCH_BYTES_MAX + 8 * MIB));
    const answer =
      call.method === "handshake"
        ? await opened.writer.handshake(call.partitionIndex, call.above)
        : await opened.writer.submit(call.partitionIndex, call.term, call.submissions, () => incoming.hungUp);
    return reply.type("application/vnd.msgpack").send(packr.pack(answer));
  });
}

export class RemoteWriter implements WriterEndpoint {
  readonly #pool: Pool;
  readonly #headers: Record<string, string>;

  constructor(
    private readonly address: string,
    secrets: LinkSecrets,
  ) {
    this.#pool = new Pool(address, {
      headersTimeout: SILENCE_MS,
      bodyTimeout: SILENCE_MS,
      connect: { ...memberTls(secrets), timeout: 1000, maxCachedSessions: 0 },
    });
    this.#headers = { authorization: authorizationFor(secrets, ROUTE) };
  }

  handshake(partitionIndex: number, above: number): Promise<Handshake | null> {
    return this.#call({ method: "handshake", partitionIndex, above });
  }

  submit(partitionIndex: number, term: number, submissions: Submission[]): Promise<Reply> {
    return this.#call({ method: "submit", partitionIndex, term, submissions });
  }

  /** Fails the calls in flight. */
  async close(): Promise<void> {
    await this.#pool.destroy();
  }

  async #call<T>(call: Call): Promise<T> {
    const request = { method: "POST", path: ROUTE, headers: this.#headers, body: packr.pack(call) } as const;
    const { statusCode, body } = await this.#pool.request(request);
    const bytes = Buffer.from(await body.arrayBuffer());
    if (statusCode !== 200) throw new Error(`the writer at ${this.address} answered with status ${statusCode}`);
    return packr.unpack(bytes);
  }
}
