import type { ServerResponse } from "node:http";
import { asProblem, problemBody, REQUEST_BYTES, type Reservation, tooLarge } from "@statekeel/http";
import {
  BATCH_BYTES_MAX,
  OPERATIONS,
  OPERATIONS_PER_REQUEST_MAX,
  type OperationName,
  Problem,
} from "@statekeel/schemas";
import { validTrace } from "@statekeel/telemetry";
import type { FastifyInstance } from "fastify";
import type { Service } from "../../service.ts";
import { Caller } from "../../store/caller.ts";
import { bodyOf, NOT_MODIFIED, parseBody } from "./operations.ts";

/**
 * Many requests in one, for clients that batch. Each is answered as if it had come alone, and as soon as it is done.
 *
 *   request:  name length [traceparent] LF body
 *   answer:   index status length revision LF body
 */

const HEAD_BYTES_MAX = 256;

interface Frame {
  name: OperationName;
  trace: string | undefined;
  body: Buffer;
}

const miscounted = (): Problem =>
  new Problem(
    "bad_request",
    `The parameter "calls" must be the number of frames, from 1 to ${OPERATIONS_PER_REQUEST_MAX}.`,
  );

function framesIn(bytes: Buffer, count: number): Frame[] {
  const frames: Frame[] = [];
  for (let at = 0; at < bytes.length; ) {
    const bodyAt = bytes.indexOf(0x0a, at) + 1;
    const whole = bodyAt > 0 && bodyAt - at < HEAD_BYTES_MAX;
    const [name = "", length, trace] = whole ? bytes.toString("latin1", at, bodyAt - 1).split(" ") : [];
    const end = bodyAt + Number(length);
    if (!Object.hasOwn(OPERATIONS, name) || !Number.isInteger(end) || end < bodyAt || end > bytes.length) {
      throw new Problem(
        "bad_request",
        `The frame at byte ${at} must be an operation's name, a space, its body's length, a line feed and that body.`,
      );
    }
    if (frames.length === count) throw miscounted();
    frames.push({
      name: name as OperationName,
      trace: trace ? validTrace(trace) : undefined,
      body: bytes.subarray(bodyAt, end),
    });
    at = end;
  }
  if (frames.length < count) throw miscounted();
  return frames;
}

/** Writes the answers of one turn of the event loop together, and frees their room once the client has taken them. */
class Answers {
  #parts: Buffer[] = [];
  #text = "";
  #reservations: Reservation[] = [];

  constructor(
    private readonly response: ServerResponse,
    private open: number,
  ) {}

  add(index: number, status: number, revision: unknown, body: string | Buffer, reservation: Reservation): void {
    this.#text += `${index} ${status} ${Buffer.byteLength(body)} ${revision}\n`;
    if (typeof body === "string") {
      this.#text += body;
    } else {
      this.#parts.push(Buffer.from(this.#text), body);
      this.#text = "";
    }
    this.open--;
    if (this.#reservations.push(reservation) === 1) process.nextTick(() => this.#flush());
  }

  #flush(): void {
    const bytes = this.#parts.length > 0 ? Buffer.concat([...this.#parts, Buffer.from(this.#text)]) : this.#text;
    const reservations = this.#reservations;
    [this.#parts, this.#text, this.#reservations] = [[], "", []];
    if (this.open === 0) {
      this.response.end(bytes);
      return;
    }
    this.response.write(bytes, () => {
      for (const reservation of reservations) reservation.close();
    });
  }
}

export function serveMultiplex(server: FastifyInstance, service: Service): void {
  server.post("/v1/multiplex", async (request, reply) => {
    const { incoming, caller } = service.admit(reply);
    // It is stated first, so that there is room for every call before any is read.
    const count = Number((request.query as { calls?: string }).calls);
    if (!Number.isInteger(count) || count < 1 || count > OPERATIONS_PER_REQUEST_MAX) throw miscounted();
    const frames = framesIn(await incoming.body(BATCH_BYTES_MAX, count), count);

    reply.hijack().raw.setHeader("content-type", "application/octet-stream");
    const answers = new Answers(reply.raw, frames.length);
    const run = async (frame: Frame, index: number): Promise<void> => {
      const { name, body } = frame;
      const reservation = incoming.split(REQUEST_BYTES);
      const own = new Caller(reservation, caller.token);
      own.trace = frame.trace ?? caller.trace;
      try {
        const output: Record<string, unknown> = await service.run(name, own, () => {
          if (body.length > service.bodyBytesMax(name)) throw tooLarge(service.bodyBytesMax(name));
          // A copy, or a row that keeps its envelope would keep the whole request in memory.
          return parseBody(Buffer.from(body));
        });
        answers.add(
          index,
          output.unchanged ? NOT_MODIFIED : 200,
          OPERATIONS[name].record ? output.revision : "",
          bodyOf(name, output),
          reservation,
        );
      } catch (error) {
        const problem = asProblem(error, service.options.logger);
        answers.add(index, problem.status, "", problemBody(problem), reservation);
      }
    };
    frames.forEach(run);
    return reply;
  });
}
