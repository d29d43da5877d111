import type { Logger } from "@statekeel/base";
import { asProblem, Budget, IncomingRequest } from "@statekeel/http";
import {
  BATCH_BYTES_MAX,
  MIB,
  OPERATIONS,
  type OperationName,
  type Output,
  validate,
  WRAPPING_BYTES,
} from "@statekeel/schemas";
import { type Telemetry, validTrace } from "@statekeel/telemetry";
import type { FastifyReply } from "fastify";
import { authenticate, type Tokens } from "./access/authenticate.ts";
import { authorize } from "./access/authorize.ts";
import type { Token } from "./access/token.ts";
import { HANDLERS } from "./handlers.ts";
import { Observation } from "./observation.ts";
import { Caller } from "./store/caller.ts";
import type { Policy, Store } from "./store/store.ts";

/** The requests in hand. With their copies on the way to the log, memory peaks at a few times this. */
const BUDGET_BYTES = 192 * MIB;

export interface ConsoleFiles {
  folder: string;
  /** Has each page say that nothing on it is real. */
  demo: boolean;
}

export interface ApiOptions {
  /** Requests that come before the back ends answer wait for it. */
  opening: Promise<Store>;
  policy: Policy;
  /** Without them, whoever is on this machine may do anything. */
  tokens?: Tokens | undefined;
  console?: ConsoleFiles;
  version: string;
  logger: Logger;
  telemetry: Telemetry;
}

/** The one way in to the operations, whatever the interface. */
export class Service {
  readonly #budget = new Budget(BUDGET_BYTES);
  #store: Store | undefined;

  constructor(readonly options: ApiOptions) {
    options.opening.then(
      (store) => {
        this.#store = store;
      },
      () => {},
    );
  }

  /** False until the back ends answer, and while the store has another format than this process. */
  get serving(): boolean {
    return this.#store?.backends.membership.phase === "serving";
  }

  bodyBytesMax(name: OperationName): number {
    return OPERATIONS[name].bulk ? BATCH_BYTES_MAX : this.options.policy.envelopeBytesMax + WRAPPING_BYTES;
  }

  /** Throws a `Problem` unless the request has a token. Its body is not read until then. */
  admit(reply: FastifyReply): { incoming: IncomingRequest; caller: Caller } {
    const { raw } = reply.request;
    let token: Token;
    try {
      token = authenticate(this.options.tokens, raw.headers.authorization);
    } catch (error) {
      this.options.telemetry.metrics.unauthorized.of().add();
      throw error;
    }
    const incoming = new IncomingRequest(raw, reply.raw, this.#budget.share(token.name));
    const caller = new Caller(incoming, token);
    caller.trace = validTrace(raw.headers.traceparent);
    return { incoming, caller };
  }

  /** Checks the body that `read` gives, and carries the operation out. Rejects with a `Problem`. */
  async run<Name extends OperationName>(name: Name, caller: Caller, read: () => unknown): Promise<Output<Name>> {
    const observation = new Observation(this.options, name, caller);
    try {
      const input = validate(name, await read());
      authorize(caller.token, name, input);
      const output = await HANDLERS[name](this.#store ?? (await this.opened(caller)), input, caller);
      const { record } = OPERATIONS[name];
      const members = output as Record<string, unknown>;
      observation.end(record && members[record] === null && !members.unchanged ? "absent" : "ok");
      return output;
    } catch (error) {
      const problem = asProblem(error, this.options.logger, caller.logFields);
      observation.end(problem.code);
      throw problem;
    }
  }

  opened(caller: Caller): Store | Promise<Store> {
    if (this.#store) return this.#store;
    return caller.deadline.run((wait) => {
      wait.cause = "the server has not reached its back ends yet";
      return this.options.opening;
    });
  }
}
