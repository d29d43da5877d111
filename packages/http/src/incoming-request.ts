import type { IncomingMessage, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { KIB, Problem } from "@statekeel/schemas";
import type { Share } from "./budget.ts";
import { Reservation } from "./reservation.ts";

/** What any request is charged: its objects, and an answer as large as a view holds. */
export const REQUEST_BYTES = 24 * KIB;

export const tooLarge = (bytesMax: number): Problem =>
  new Problem("too_large", `The body is larger than the limit of ${bytesMax} bytes. Send less at a time.`);
const cutOff = (): Problem => new Problem("bad_request", "The connection closed before the body was complete.");

/** Node tells a pipelined response nothing when its socket closes before its turn. */
const pipelined = new WeakMap<Socket, Set<() => void>>();

export function onClose(request: IncomingMessage, response: ServerResponse, close: () => void): void {
  response.on("close", close);
  if (response.socket) return;
  const { socket } = request;
  const closers = pipelined.get(socket) ?? new Set();
  if (!pipelined.has(socket)) {
    pipelined.set(socket, closers);
    socket.once("close", () => {
      for (const closer of closers) closer();
    });
  }
  closers.add(close);
  response.on("close", () => closers.delete(close));
}

/** One request's share of the budget, from its first byte in to its last byte out. */
export class IncomingRequest extends Reservation {
  #reading = false;

  constructor(
    private readonly request: IncomingMessage,
    response: ServerResponse,
    share: Share,
  ) {
    super(share, request.socket);
    onClose(request, response, () => this.close());
    response.on("timeout", (socket: Socket) => {
      // A silence is the client's fault only while it owes us a body, or does not take our answer.
      if (socket.writableLength > 0 || (this.#reading && !request.complete && !request.isPaused()))
        socket.destroy();
      else socket.setTimeout(socket.timeout ?? 0);
    });
  }

  /** Reads the body once there is room for it. Until then, TCP holds the sender back. */
  body(bytesMax: number, operations = 1): Promise<Buffer> {
    const declared = Number(this.request.headers["content-length"] ?? 0);
    if (declared > bytesMax) return Promise.reject(tooLarge(bytesMax));
    const waiting = this.reserve(operations * REQUEST_BYTES + declared);
    return waiting ? waiting.then(() => this.#read(bytesMax, operations)) : this.#read(bytesMax, operations);
  }

  #read(bytesMax: number, operations: number): Promise<Buffer> {
    const { request } = this;
    this.#reading = true;
    return new Promise((resolve, reject) => {
      if (request.destroyed) return reject(cutOff());
      let chunks: Buffer[] = [];
      let size = 0;
      let room = this.reserved - (operations - 1) * REQUEST_BYTES;
      const fail = (problem: unknown): void => {
        request.off("data", take);
        chunks = [];
        reject(problem);
      };
      const take = (chunk: Buffer): void => {
        chunks.push(chunk);
        size += chunk.length;
        if (size > bytesMax) {
          fail(tooLarge(bytesMax));
        } else if (size > room) {
          // A body of unstated length has outgrown its room.
          const waiting = this.reserve(2 * size - room);
          room = 2 * size;
          if (waiting) request.pause();
          waiting?.then(() => request.resume(), fail);
        }
      };
      request.on("data", take);
      request.on("error", () => fail(cutOff()));
      request.on("end", () =>
        resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks.splice(0))),
      );
    });
  }
}
