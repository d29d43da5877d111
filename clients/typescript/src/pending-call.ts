import type { Batcher } from "./batcher.ts";
import { errorOf, parseProblem, StatekeelError } from "./errors.ts";
import type { Answer } from "./frames.ts";
import { type Integer, parseJson, stringifyJson, trustedJson } from "./json.ts";
import { OPERATIONS, type OperationName } from "./operations.ts";
import { backoffMs, isSafeToRepeat, TIMER_MS_MAX, withAge, withRequestId } from "./retry.ts";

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
  if (record && status === 304) return { [record]: null, revision, unchanged: true };
  const code = parseProblem(body)?.code;
  if (record && code === "absent") return { [record]: null, revision: "" };
  if (!refusable || status !== 409 || !code) throw errorOf(status, body);
  const { title: _title, status: _status, ...refusal } = parseJson(body) as Record<string, unknown>;
  return refusal;
}

/** One call, from its first attempt until it has an answer or its caller gives up. */
export class PendingCall {
  body: string;
  readonly traceparent: string | undefined;
  /** Set when nobody waits for it any more. */
  settled = false;
  /** Set while a request carries it, to hear when its caller has given up. */
  onAbandon: (() => void) | undefined;
  /** The body without its age, if it was given one. */
  readonly #text: string;
  /** When the first attempt was sent. */
  readonly #sentAt: number;
  readonly #attemptsMax: number;
  readonly #deadline: NodeJS.Timeout | undefined;
  #backoff: NodeJS.Timeout | undefined;
  #failures = 0;
  #lastFailure = "";

  constructor(
    private readonly batcher: Batcher,
    readonly name: OperationName,
    input: object,
    private readonly options: CallOptions,
    defaults: { timeoutMs: number; attempts: number },
    private readonly resolve: (output: unknown) => void,
    private readonly reject: (error: unknown) => void,
  ) {
    const { signal, timeoutMs = defaults.timeoutMs, attempts = defaults.attempts, traceparent } = options;
    signal?.throwIfAborted();
    const { request_age_ms: age } = input as { request_age_ms?: Integer };
    this.#text = stringifyJson(
      withRequestId(name, age === undefined ? input : { ...input, request_age_ms: undefined }),
    );
    this.#sentAt = performance.now() - Number(age ?? 0);
    this.body = age === undefined ? this.#text : withAge(name, this.#text, Number(age));
    this.traceparent = traceparent && /^[\da-f-]{55}$/.test(traceparent) ? traceparent : undefined;
    this.#attemptsMax = attempts;
    if (timeoutMs <= TIMER_MS_MAX) this.#deadline = setTimeout(PendingCall.#expire, timeoutMs, this, timeoutMs);
    signal?.addEventListener("abort", this);
    batcher.count(1);
    batcher.enqueue(this);
  }

  onAnswer(answer: Answer): void {
    if (this.settled) return;
    try {
      const output = outputOf(this.name, answer, this.options.raw ?? false);
      this.#end();
      this.resolve(output);
    } catch (error) {
      this.onFailure(error as StatekeelError);
    }
  }

  onFailure(error: StatekeelError): void {
    if (this.settled) return;
    if (!error.retryable || ++this.#failures >= this.#attemptsMax || !isSafeToRepeat(this.name)) {
      this.#fail(error);
      return;
    }
    this.#lastFailure = ` Before that: ${error.message}`;
    this.#backoff = setTimeout(() => this.#retry(), backoffMs(this.#failures, 100, 2000));
    try {
      this.options.onRetry?.(error);
    } catch (thrown) {
      this.#fail(thrown);
    }
  }

  #retry(): void {
    this.body = withAge(this.name, this.#text, performance.now() - this.#sentAt);
    this.batcher.enqueue(this);
  }

  /** Called by the signal. */
  handleEvent(): void {
    this.#fail(this.options.signal?.reason);
  }

  static #expire(call: PendingCall, timeoutMs: number): void {
    call.#fail(new StatekeelError("timeout", `${call.name} had no answer in ${timeoutMs} ms.${call.#lastFailure}`));
  }

  #fail(reason: unknown): void {
    this.#end();
    this.onAbandon?.();
    this.reject(reason);
  }

  #end(): void {
    if (!this.settled) this.batcher.count(-1);
    this.settled = true;
    clearTimeout(this.#deadline);
    clearTimeout(this.#backoff);
    this.options.signal?.removeEventListener("abort", this);
  }
}
