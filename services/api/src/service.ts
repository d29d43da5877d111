import type { Logger } from "@statekeel/base";
import { Budget, Intake } from "@statekeel/http";
import {
  BATCH_BYTES_MAX,
  MIB,
  OPERATIONS,
  type OperationName,
  type Output,
  validate,
  WRAPPING_BYTES,
} from "@statekeel/schemas";
import type { FastifyReply } from "fastify";
import { HANDLERS } from "./operations/handlers.ts";
import { Caller } from "./store/caller.ts";
import type { Policy, Store } from "./store/store.ts";

/** The requests in hand. With their copies on the way to the log, memory peaks at a few times this. */
const BUDGET_BYTES = 128 * MIB;

export interface ApiOptions {
  /** Requests that come before the back ends answer are held for it. */
  opening: Promise<Store>;
  policy: Policy;
  version: string;
  logger: Logger;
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

  bodyBytesMax(name: OperationName): number {
    return OPERATIONS[name].bulk ? BATCH_BYTES_MAX : this.options.policy.envelopeBytesMax + WRAPPING_BYTES;
  }

  admit(reply: FastifyReply): { intake: Intake; caller: Caller } {
    const intake = new Intake(reply.request.raw, reply.raw, this.#budget);
    return { intake, caller: new Caller(intake) };
  }

  /** Checks a parsed body, and carries the operation out. Throws or rejects with a `Problem`. */
  run<Name extends OperationName>(name: Name, body: unknown, caller: Caller): Promise<Output<Name>> {
    const input = validate(name, body);
    if (this.#store) return HANDLERS[name](this.#store, input, caller);
    const opened = caller.hold((wait) => {
      wait.cause = "the server has not reached its back ends yet";
      return this.options.opening;
    });
    return opened.then((store) => HANDLERS[name](store, input, caller));
  }
}
