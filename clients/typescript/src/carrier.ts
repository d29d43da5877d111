import type { IncomingHttpHeaders } from "node:http";
import type { Dispatcher } from "undici";
import type { Connection } from "./connection.ts";
import type { StatekeelError } from "./errors.ts";
import { FlushScheduler } from "./flush-scheduler.ts";
import type { Answer } from "./frames.ts";
import { FrameReader } from "./frames.ts";
import type { OperationName } from "./operations.ts";
import { OPERATIONS } from "./operations.ts";

/** One attempt at one call. */
export interface Parcel {
  readonly name: OperationName;
  readonly body: string;
  readonly traceparent: string | undefined;
  /** Set when nobody waits for it any more. */
  over: boolean;
  /** Set by the carrier, which wants to hear when its caller has given up. */
  onGivenUp?: (() => void) | undefined;
  answered(answer: Answer): void;
  failed(error: StatekeelError): void;
}

const PARCELS_MAX = 128;
const CHARACTERS_MAX = 512 * 1024;

/** One HTTP request, for one parcel or for several. */
class Trip implements Dispatcher.DispatchHandler {
  #controller: Dispatcher.DispatchController | undefined;
  #frames: FrameReader | undefined;
  readonly #waiting: (Parcel | undefined)[];
  readonly #chunks: Buffer[] = [];
  #status = 0;
  #revision = "";

  constructor(
    private readonly connection: Connection,
    parcels: Parcel[],
  ) {
    this.#waiting = parcels;
    for (const parcel of parcels) parcel.onGivenUp = this.#hangUpIfUnwanted;
  }

  /** The store sends on no command whose caller has hung up. */
  readonly #hangUpIfUnwanted = (): void => {
    if (this.#waiting.every((parcel) => parcel?.over ?? true))
      this.#controller?.abort(new Error("every caller has gone"));
  };

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    this.#hangUpIfUnwanted();
  }

  onResponseStart(_controller: unknown, status: number, headers: IncomingHttpHeaders): void {
    this.#status = status;
    this.#revision = headers.etag?.replace(/^(W\/)?"|"$/g, "") ?? "";
    if (status === 200 && this.#waiting.length > 1)
      this.#frames = new FrameReader((index, answer) => this.#take(index)?.answered(answer));
  }

  onResponseData(_controller: unknown, chunk: Buffer): void {
    if (this.#frames) this.#frames.take(chunk);
    else this.#chunks.push(chunk);
  }

  onResponseEnd(): void {
    if (!this.#frames) {
      const answer = {
        status: this.#status,
        revision: this.#revision,
        body: Buffer.concat(this.#chunks).toString(),
      };
      for (const index of this.#waiting.keys()) this.#take(index)?.answered(answer);
    } else if (this.#waiting.some(Boolean)) {
      this.onResponseError(undefined, new Error("the answer was cut short"));
    }
  }

  onResponseError(_controller: unknown, error: Error): void {
    for (const index of this.#waiting.keys()) this.#take(index)?.failed(this.connection.failure(error));
  }

  #take(index: number): Parcel | undefined {
    const parcel = this.#waiting[index];
    this.#waiting[index] = undefined;
    if (parcel) parcel.onGivenUp = undefined;
    return parcel;
  }
}

/** Sends the calls that are made in one turn of the event loop together. A lone call waits for no timer. */
export class Carrier {
  #parcels: Parcel[] = [];
  #characters = 0;
  #calls = 0;
  readonly #idlers: (() => void)[] = [];
  readonly #scheduler = new FlushScheduler(() => this.#flush(), { parts: 4, batchMin: 8, decay: 0.98 });

  constructor(private readonly connection: Connection) {}

  carry(parcel: Parcel): void {
    // A purge stops only when its own connection closes.
    if (parcel.body.length > CHARACTERS_MAX || OPERATIONS[parcel.name].right === "admin") {
      this.#send([parcel]);
      return;
    }
    this.#parcels.push(parcel);
    this.#characters += parcel.body.length;
    if (this.#parcels.length >= PARCELS_MAX || this.#characters >= CHARACTERS_MAX) this.#flush();
    else this.#scheduler.queued(this.#parcels.length, this.#calls);
  }

  /** Counts calls from their first attempt to their end. */
  count(change: 1 | -1): void {
    this.#calls += change;
    if (this.#calls === 0) for (const wake of this.#idlers.splice(0)) wake();
  }

  async idle(): Promise<void> {
    if (this.#calls > 0) await new Promise<void>((resolve) => this.#idlers.push(resolve));
  }

  #flush(): void {
    const parcels = this.#parcels.filter(({ over }) => !over);
    this.#parcels = [];
    this.#characters = 0;
    if (parcels.length > 0) this.#send(parcels);
  }

  #send(parcels: Parcel[]): void {
    const trip = new Trip(this.connection, parcels);
    this.#scheduler.sent();
    if (parcels.length === 1) {
      const { name, body, traceparent } = parcels[0] as Parcel;
      this.connection.dispatch(
        name,
        body,
        { "content-type": "application/json", ...(traceparent && { traceparent }) },
        trip,
      );
      return;
    }
    let frames = "";
    for (const { name, body, traceparent = "" } of parcels)
      frames += `${name} ${Buffer.byteLength(body)} ${traceparent}\n${body}`;
    this.connection.dispatch(
      `multiplex?calls=${parcels.length}`,
      frames,
      { "content-type": "application/octet-stream" },
      trip,
    );
  }
}
