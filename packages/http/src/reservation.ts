import type { Socket } from "node:net";
import { DEADLINE_MS } from "@statekeel/schemas";
import type { Share } from "./budget.ts";
/** What one piece of work holds of a budget, until it is closed. */
export class Reservation {
  /** How long it has waited for room. */
  waitedMs = 0;
  reserved = 0;
  #closed = false;
  #parts: Reservation[] | undefined;

  constructor(
    private readonly share: Share,
    private readonly socket: Pick<Socket, "destroyed">,
  ) {}

  get hungUp(): boolean {
    return this.#closed || this.socket.destroyed;
  }

  /** Makes room for `bytes` more. Returns nothing when there is room at once. */
  reserve(bytes: number): Promise<void> | undefined {
    const waiting = this.share.take(this, bytes, DEADLINE_MS);
    if (!waiting) return this.#keep(bytes);
    const since = performance.now();
    return waiting.then(() => {
      this.waitedMs += performance.now() - since;
      this.#keep(bytes);
    });
  }

  release(bytes: number): void {
    const released = Math.min(bytes, this.reserved);
    this.reserved -= released;
    this.share.give(this, released);
  }

  /** Hands `bytes` over to one of several operations in a request, so that each waits for more room by itself. */
  split(bytes: number): Reservation {
    const part = new Reservation(this.share, this.socket);
    part.reserved = Math.min(bytes, this.reserved);
    part.waitedMs = this.waitedMs;
    part.#closed = this.#closed;
    this.reserved -= part.reserved;
    this.share.handOver(this);
    this.#parts ??= [];
    this.#parts.push(part);
    return part;
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.release(this.reserved);
    for (const part of this.#parts ?? []) part.close();
  }

  #keep(bytes: number): undefined {
    this.reserved += bytes;
    if (this.hungUp) this.release(bytes);
  }
}
