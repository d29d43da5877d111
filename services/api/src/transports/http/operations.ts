import { JSON_TYPE } from "@statekeel/http";
import {
  OPERATION_NAMES,
  OPERATIONS,
  type OperationName,
  Problem,
  parseRequest,
  serialize,
} from "@statekeel/schemas";
import type { FastifyInstance, FastifyReply } from "fastify";
import type { Service } from "../../service.ts";

export const NOT_MODIFIED = 304;

/** A get answers with its record alone. */
export function bodyOf(name: OperationName, output: Record<string, unknown>): string | Buffer {
  const { record } = OPERATIONS[name];
  if (output.unchanged) return "";
  const body = record ? output[record] : output;
  if (body === null) throw new Problem("absent", `There is no such ${record}.`);
  return serialize(body);
}

/** Sets the headers for an operation's output, and returns the body. */
export function answer(reply: FastifyReply, name: OperationName, output: Record<string, unknown>): string | Buffer {
  const body = bodyOf(name, output);
  if (output.revision) reply.header("etag", `"${output.revision}"`);
  if (output.unchanged) reply.code(NOT_MODIFIED);
  else reply.header("content-type", JSON_TYPE);
  return body;
}

export const parseBody = (body: Buffer): unknown => (body.length > 0 ? parseRequest(body) : {});

/** `POST /v1/<name>`, for each operation in the table. */
export function serveOperations(server: FastifyInstance, service: Service): void {
  for (const name of OPERATION_NAMES) {
    const bytesMax = service.bodyBytesMax(name);
    server.post(`/v1/${name}`, async (_request, reply) => {
      const { incoming, caller } = service.admit(reply);
      return answer(reply, name, await service.run(name, caller, () => incoming.body(bytesMax).then(parseBody)));
    });
  }
}
