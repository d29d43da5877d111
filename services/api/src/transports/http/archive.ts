import { Readable } from "node:stream";
import { asNames } from "@statekeel/machine";
import { checkFields, MIB } from "@statekeel/schemas";
import { identifier, integer, text } from "@statekeel/schemas/fields";
import type { FastifyInstance } from "fastify";
import { z } from "zod";
import { demand } from "../../access/authorize.ts";
import { openCut } from "../../operations/archive/cut.ts";
import { beginImport, closeImport, importLines } from "../../operations/archive/import.ts";
import type { Service } from "../../service.ts";
import type { Caller } from "../../store/caller.ts";
import type { Store } from "../../store/store.ts";
import { queryOf } from "./query.ts";

/** The routes behind `statekeel export`, `replay`, `attest` and `import`. */

const WHOLE_STORE = { right: "admin", needsGrant: { over: "store" } } as const;
/** An envelope doubles at most when it is written as a string. */
const LINES_BYTES_MAX = 2 * 32 * MIB + 8 * MIB;
/** What an export holds in memory, and a step of lines beyond its own bytes. */
const WORKING_BYTES = 8 * MIB;

const id = z.string().regex(/^[\da-f]{64}$/, "must be the file's digest");
const names = z
  .array(identifier)
  .default([])
  .transform((list) => asNames(list));
const cover = { prefix: names, principal: names };
const selection = z.strictObject({ ...cover, until: integer().optional(), chains: z.literal("true").optional() });
const beginning = z.strictObject({ id, ...cover, largest: integer(), salt: text().default("") });
const step = z.strictObject({ id, first: integer(1n, BigInt(Number.MAX_SAFE_INTEGER)) });
const ending = z.strictObject({ id: id.optional() });

export function serveArchive(server: FastifyInstance, service: Service): void {
  function route<Shape extends z.ZodObject>(
    method: "GET" | "POST",
    path: string,
    shape: Shape,
    work: (store: Store, input: z.output<Shape>, caller: Caller, body: Buffer) => Promise<unknown>,
  ): void {
    server.route({
      method,
      url: `/v1/${path}`,
      exposeHeadRoute: false,
      async handler(request, reply) {
        const { incoming, caller } = service.admit(reply);
        demand(caller.token, path, WHOLE_STORE);
        const input = checkFields(
          shape,
          queryOf(request.url, Object.keys(shape.shape), ["until", "largest", "first"], Object.keys(cover)),
        );
        const body = await incoming.body(LINES_BYTES_MAX);
        await incoming.reserve(WORKING_BYTES);
        return (await work(await service.opened(caller), input, caller, body)) ?? { ok: true };
      },
    });
  }

  route("GET", "export", selection, async (store, { until, chains, ...given }, caller) => {
    const untilMs = until === undefined ? undefined : Number(until);
    return Readable.from(await openCut(store, { ...given, untilMs, chains: !!chains }, caller), {
      objectMode: false,
    });
  });
  route("POST", "import/begin", beginning, beginImport);
  route("POST", "import/lines", step, (store, input, caller, body) =>
    importLines(store, input.id, Number(input.first), body, caller),
  );
  route("POST", "import/end", ending, (store, input, caller) => closeImport(store, input.id ?? null, caller));
}
