import type { IncomingMessage, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { HOLD_MS, KIB, Problem } from "@statekeel/schemas";
import type { Share } from "./budget.ts";

/** What any request is charged: its objects, and an answer as large as a view holds. */
const REQUEST_BYTES = 24 * KIB;

const tooLarge = (bytesMax: number): Problem =>
  new Problem("too_large", `The body is larger than the limit of ${bytesMax} bytes. Send less at a time.`);
const cutOff = (): Problem => new Problem("bad_request", "The connection closed before the body was complete.");

/** Node tells a pipelined response nothing when its socket closes before its turn. */
const pipelined = new WeakMap<Socket, Set<() => void>>();

function onClose(request: IncomingMessage, response: ServerResponse, close: () => void): void {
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
export class Intake {
  /** How long the request has waited for room. */
  waitedMs = 0;
  held = 0;
  #closed: boolean;
  #reading = false;

  constructor(
    private readonly request: IncomingMessage,
    response: ServerResponse,
    private readonly share: Share,
  ) {
    this.#closed = request.socket.destroyed;
    onClose(request, response, () => {
      this.#closed = true;
      this.release(this.held);
    });
    response.on("timeout", (socket: Socket) => {
      // A silence is the client's fault only while it owes us a body, or does not take our answer.
      if (socket.writableLength > 0 || (this.#reading && !request.complete && !request.isPaused()))
        socket.destroy();
      else socket.setTimeout(socket.timeout ?? 0);
    });
  }

  get hungUp(): boolean {
    return this.#closed || this.request.socket.destroyed;
  }

  /** Makes room for `bytes` more. Returns nothing when there is room at once. */
  reserve(bytes: number): Promise<void> | undefined {
    const waiting = this.share.take(this, bytes, HOLD_MS);
    if (!waiting) return this.#keep(bytes);
    const since = performance.now();
    return waiting.then(() => {
      this.waitedMs += performance.now() - since;
      this.#keep(bytes);
    });
  }

  release(bytes: number): void {
    const released = Math.min(bytes, this.held);
    this.held -= released;
    this.share.give(this, released);
  }

  /** Reads the body once there is room for it. Until then, TCP holds the sender back. */
  body(bytesMax: number): Promise<Buffer> {
    const declared = Number(this.request.headers["content-length"] ?? 0);
    if (declared > bytesMax) return Promise.reject(tooLarge(bytesMax));
    const waiting = this.reserve(REQUEST_BYTES + declared);
    return waiting ? waiting.then(() => this.#read(bytesMax)) : this.#read(bytesMax);
  }

  #keep(bytes: number): undefined {
    this.held += bytes;
    if (this.#closed) this.release(bytes);
  }

  #read(bytesMax: number): Promise<Buffer> {
    const { request } = this;
    this.#reading = true;
    return new Promise((resolve, reject) => {
      if (request.destroyed) return reject(cutOff());
      let chunks: Buffer[] = [];
      let size = 0;
      let room = this.held;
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
