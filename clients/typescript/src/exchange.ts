import type { Carrier, Parcel } from "./carrier.ts";
import { errorOf, problemIn, StatekeelError } from "./errors.ts";
import type { Answer } from "./frames.ts";
import { type Integer, parseJson, stringifyJson, trustedJson } from "./json.ts";
import type { OperationName } from "./operations.ts";
import { OPERATIONS } from "./operations.ts";
import { isSafeToRepeat, pauseMsAfter, withAge, withRequestId } from "./retry.ts";

export interface CallOptions {
  /** An aborted write may or may not have been stored. */
  signal?: AbortSignal | undefined;
  /** For the whole call, retries included. */
  timeoutMs?: number | undefined;
  /** How many times to try. A purge or a rebuild is tried once. */
  attempts?: number | undefined;
  /** Return envelopes and documents as `RawJson`. */
  raw?: boolean | undefined;
  /** The W3C trace context that the store's spans should join. */
  traceparent?: string | undefined;
  onRetry?: ((error: StatekeelError) => void) | undefined;
}

export interface Patience {
  timeoutMs: number;
  attempts: number;
}

const TIMER_MS_MAX = 2 ** 31 - 1;

function outputOf(name: OperationName, { status, revision, body }: Answer, raw: boolean): unknown {
  const { record, refusable } = OPERATIONS[name];
  if (status === 200) {
    try {
      if (!record) return parseJson(body, raw);
      return { [record]: raw && record === "state" ? trustedJson(body) : parseJson(body, raw), revision };
    } catch {
      throw errorOf(status, "");
    }
  }
  const code = problemIn(body)?.code;
  if (record && code === "absent") return { [record]: null, revision: "" };
  if (!refusable || status !== 409 || !code) throw errorOf(status, body);
  const { title: _title, status: _status, ...refusal } = parseJson(body) as Record<string, unknown>;
  return refusal;
}

/** One call, from its first attempt until it has an answer or its caller gives up. */
export class Exchange implements Parcel {
  body: string;
  readonly traceparent: string | undefined;
  over = false;
  onGivenUp: (() => void) | undefined;
  /** The body without its age, if it was given one. */
  readonly #text: string;
  /** When the first attempt was sent. */
  readonly #sentAt: number;
  readonly #attemptsMax: number;
  readonly #deadline: NodeJS.Timeout | undefined;
  #pause: NodeJS.Timeout | undefined;
  #failures = 0;
  #lastFailure = "";

  constructor(
    private readonly carrier: Carrier,
    readonly name: OperationName,
    input: object,
    private readonly options: CallOptions,
    patience: Patience,
    private readonly resolve: (output: unknown) => void,
    private readonly reject: (error: unknown) => void,
  ) {
    const { signal, timeoutMs = patience.timeoutMs, attempts = patience.attempts, traceparent } = options;
    signal?.throwIfAborted();
    const { request_age_ms: age } = input as { request_age_ms?: Integer };
    this.#text = stringifyJson(
      withRequestId(name, age === undefined ? input : { ...input, request_age_ms: undefined }),
    );
    this.#sentAt = performance.now() - Number(age ?? 0);
    this.body = age === undefined ? this.#text : withAge(name, this.#text, Number(age));
    this.traceparent = traceparent && /^[\da-f-]{55}$/.test(traceparent) ? traceparent : undefined;
    this.#attemptsMax = attempts;
    if (timeoutMs <= TIMER_MS_MAX) this.#deadline = setTimeout(Exchange.#expire, timeoutMs, this, timeoutMs);
    signal?.addEventListener("abort", this);
    carrier.count(1);
    carrier.carry(this);
  }

  answered(answer: Answer): void {
    if (this.over) return;
    try {
      const output = outputOf(this.name, answer, this.options.raw ?? false);
      this.#end();
      this.resolve(output);
    } catch (error) {
      this.failed(error as StatekeelError);
    }
  }

  failed(error: StatekeelError): void {
    if (this.over) return;
    if (!error.passing || ++this.#failures >= this.#attemptsMax || !isSafeToRepeat(this.name)) {
      this.#giveUp(error);
      return;
    }
    this.#lastFailure = ` Before that: ${error.message}`;
    this.#pause = setTimeout(() => this.#repeat(), pauseMsAfter(this.#failures, 100, 2000));
    try {
      this.options.onRetry?.(error);
    } catch (thrown) {
      this.#giveUp(thrown);
    }
  }

  #repeat(): void {
    this.body = withAge(this.name, this.#text, performance.now() - this.#sentAt);
    this.carrier.carry(this);
  }

  /** Called by the signal. */
  handleEvent(): void {
    this.#giveUp(this.options.signal?.reason);
  }

  static #expire(exchange: Exchange, timeoutMs: number): void {
    exchange.#giveUp(
      new StatekeelError("timeout", `${exchange.name} had no answer in ${timeoutMs} ms.${exchange.#lastFailure}`),
    );
  }

  #giveUp(reason: unknown): void {
    this.#end();
    this.onGivenUp?.();
    this.reject(reason);
  }

  #end(): void {
    if (!this.over) this.carrier.count(-1);
    this.over = true;
    clearTimeout(this.#deadline);
    clearTimeout(this.#pause);
    this.options.signal?.removeEventListener("abort", this);
  }
}
