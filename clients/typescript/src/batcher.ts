import type { IncomingHttpHeaders } from "node:http";
import type { Dispatcher } from "undici";
import type { Connection } from "./connection.ts";
import { FlushScheduler } from "./flush-scheduler.ts";
import { FrameReader } from "./frames.ts";
import { OPERATIONS } from "./operations.ts";
import type { PendingCall } from "./pending-call.ts";

const CALLS_MAX = 128;
const CHARACTERS_MAX = 512 * 1024;

/** One HTTP request, for one call or for several. */
class BatchRequest implements Dispatcher.DispatchHandler {
  #controller: Dispatcher.DispatchController | undefined;
  #frames: FrameReader | undefined;
  readonly #waiting: (PendingCall | undefined)[];
  readonly #chunks: Buffer[] = [];
  #status = 0;
  #revision = "";

  constructor(
    private readonly connection: Connection,
    calls: PendingCall[],
  ) {
    this.#waiting = calls;
    for (const call of calls) call.onAbandon = this.#abortIfUnwanted;
  }

  /** The store does not forward a command whose caller has disconnected. */
  readonly #abortIfUnwanted = (): void => {
    if (this.#waiting.every((call) => call?.settled ?? true))
      this.#controller?.abort(new Error("every caller has gone"));
  };

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    this.#abortIfUnwanted();
  }

  onResponseStart(_controller: unknown, status: number, headers: IncomingHttpHeaders): void {
    this.#status = status;
    this.#revision = headers.etag?.replace(/^(W\/)?"|"$/g, "") ?? "";
    if (status === 200 && this.#waiting.length > 1)
      this.#frames = new FrameReader((index, answer) => this.#take(index)?.onAnswer(answer));
  }

  onResponseData(_controller: unknown, chunk: Buffer): void {
    if (this.#frames) this.#frames.feed(chunk);
    else this.#chunks.push(chunk);
  }

  onResponseEnd(): void {
    if (!this.#frames) {
      const answer = {
        status: this.#status,
        revision: this.#revision,
        body: Buffer.concat(this.#chunks).toString(),
      };
      for (const index of this.#waiting.keys()) this.#take(index)?.onAnswer(answer);
    } else if (this.#waiting.some(Boolean)) {
      this.onResponseError(undefined, new Error("the answer was cut short"));
    }
  }

  onResponseError(_controller: unknown, error: Error): void {
    for (const index of this.#waiting.keys()) this.#take(index)?.onFailure(this.connection.failure(error));
  }

  #take(index: number): PendingCall | undefined {
    const call = this.#waiting[index];
    this.#waiting[index] = undefined;
    if (call) call.onAbandon = undefined;
    return call;
  }
}

/** Sends the calls that are made in one turn of the event loop together. A lone call waits for no timer. */
export class Batcher {
  #calls: PendingCall[] = [];
  #characters = 0;
  #active = 0;
  readonly #idleWaiters: (() => void)[] = [];
  readonly #scheduler = new FlushScheduler(() => this.#flush(), { parts: 4, batchMin: 8, decay: 0.98 });

  constructor(private readonly connection: Connection) {}

  enqueue(call: PendingCall): void {
    // A purge stops only when its own connection closes.
    if (call.body.length > CHARACTERS_MAX || OPERATIONS[call.name].right === "admin") {
      this.#send([call]);
      return;
    }
    this.#calls.push(call);
    this.#characters += call.body.length;
    if (this.#calls.length >= CALLS_MAX || this.#characters >= CHARACTERS_MAX) this.#flush();
    else this.#scheduler.queued(this.#calls.length, this.#active);
  }

  /** Counts calls from their first attempt to their end. */
  count(change: 1 | -1): void {
    this.#active += change;
    if (this.#active === 0) for (const wake of this.#idleWaiters.splice(0)) wake();
  }

  async idle(): Promise<void> {
    if (this.#active > 0) await new Promise<void>((resolve) => this.#idleWaiters.push(resolve));
  }

  #flush(): void {
    const calls = this.#calls.filter(({ settled }) => !settled);
    this.#calls = [];
    this.#characters = 0;
    if (calls.length > 0) this.#send(calls);
  }

  #send(calls: PendingCall[]): void {
    const request = new BatchRequest(this.connection, calls);
    this.#scheduler.sent();
    if (calls.length === 1) {
      const { name, body, traceparent } = calls[0] as PendingCall;
      this.connection.dispatch(
        name,
        body,
        { "content-type": "application/json", ...(traceparent && { traceparent }) },
        request,
      );
      return;
    }
    let frames = "";
    for (const { name, body, traceparent = "" } of calls)
      frames += `${name} ${Buffer.byteLength(body)} ${traceparent}\n${body}`;
    this.connection.dispatch(
      `multiplex?calls=${calls.length}`,
      frames,
      { "content-type": "application/octet-stream" },
      request,
    );
  }
}
