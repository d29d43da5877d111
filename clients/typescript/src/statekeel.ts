import { Batcher } from "./batcher.ts";
import { Connection, type ConnectionOptions } from "./connection.ts";
import { methodsOf } from "./methods.ts";
import { type Inputs, OPERATIONS, type OperationName, type Outputs } from "./operations.ts";
import { type CallOptions, PendingCall } from "./pending-call.ts";
import { type EnvelopeChange, type Updated, type UpdateOptions, update } from "./update.ts";
import { type Change, type WatchInput, type WatchOptions, watch } from "./watch.ts";

export interface StatekeelOptions extends ConnectionOptions {
  /** For a whole call, retries included. The default is 30 s, and no limit for a purge, a rebuild or a verify. */
  timeoutMs?: number | undefined;
  /** How many times to try a call. The default is 8, over about 5 s. */
  attempts?: number | undefined;
}

const TIMEOUT_MS = 30_000;
const ATTEMPTS = 8;

/** What comes before the dot in an operation's name. */
export type OperationGroup = OperationName extends `${infer Group}.${string}` ? Group : never;

/** A store. Share one between all callers, so that their calls travel together. */
export class Statekeel implements Record<OperationGroup, object> {
  readonly state = methodsOf("state", this.#send.bind(this));
  readonly tasks = methodsOf("tasks", this.#send.bind(this));
  readonly events = methodsOf("events", this.#send.bind(this));
  readonly calls = methodsOf("calls", this.#send.bind(this));
  readonly purges = methodsOf("purges", this.#send.bind(this));
  readonly store = methodsOf("store", this.#send.bind(this));
  readonly #connection: Connection;
  readonly #batcher: Batcher;
  readonly #closing = new AbortController();
  readonly #defaults: { timeoutMs: number; attempts: number };
  /** For a purge, a rebuild or a verify. */
  readonly #slowDefaults: { timeoutMs: number; attempts: number };

  constructor(options: StatekeelOptions) {
    this.#connection = new Connection(options);
    this.#batcher = new Batcher(this.#connection);
    const { timeoutMs, attempts = ATTEMPTS } = options;
    this.#defaults = { attempts, timeoutMs: timeoutMs ?? TIMEOUT_MS };
    this.#slowDefaults = { attempts, timeoutMs: timeoutMs ?? Number.POSITIVE_INFINITY };
  }

  /** Any operation, by its name. */
  call<Name extends OperationName>(
    name: Name,
    input: Inputs[Name],
    options: CallOptions = {},
  ): Promise<Outputs<boolean>[Name]> {
    return this.#send(name, input, options) as Promise<Outputs<boolean>[Name]>;
  }

  /** Reads a key's envelope, has `change` make the next, and stores that unless another write came between; else again. */
  // biome-ignore lint/suspicious/noExplicitAny: as for JSON.parse, the caller knows what it stored
  update<State = any>(
    key: string,
    change: EnvelopeChange<State>,
    options: UpdateOptions = {},
  ): Promise<Updated<State>> {
    return update(this.state, key, change, {
      ...options,
      timeoutMs: options.timeoutMs ?? this.#defaults.timeoutMs,
    });
  }

  /** Each committed change, once, for as long as the loop goes on. It connects at the first `next`, and again whenever it must. */
  watch(input: WatchInput, options: WatchOptions & { raw: true }): AsyncGenerator<Change<true>>;
  watch(input: WatchInput, options?: WatchOptions): AsyncGenerator<Change>;
  async *watch(
    input: WatchInput,
    { signal, attempts = this.#defaults.attempts, ...options }: WatchOptions = {},
  ): AsyncGenerator<Change<boolean>> {
    const closing = this.#closing.signal;
    try {
      yield* watch(this.#connection, input, {
        ...options,
        attempts,
        signal: AbortSignal.any(signal ? [signal, closing] : [closing]),
      });
    } catch (error) {
      if (!closing.aborted) throw error;
    }
  }

  /** Ends the watches, lets the calls under way finish, and closes the sockets. A process may also just exit. */
  async close(): Promise<void> {
    this.#closing.abort();
    await this.#batcher.idle();
    await this.#connection.close();
  }

  #send(name: OperationName, input: object, options: CallOptions): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const defaults =
        OPERATIONS[name].right === "admin" || name.endsWith(".verify") ? this.#slowDefaults : this.#defaults;
      new PendingCall(this.#batcher, name, input, options, defaults, resolve, reject);
    });
  }
}
