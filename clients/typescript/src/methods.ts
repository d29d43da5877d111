import { type Inputs, OPERATIONS, type OperationName, type Outputs } from "./operations.ts";
import type { CallOptions } from "./pending-call.ts";

/** The methods of the client, as types and as functions, from the table of operations. */

type Arguments<Name extends OperationName, Options> = object extends Inputs[Name]
  ? [input?: Inputs[Name], options?: Options]
  : [input: Inputs[Name], options?: Options];

type RawOptions = CallOptions & { raw: true };

type ItemOf<Name extends OperationName, Raw extends boolean> = Extract<
  Outputs<Raw>[Name][keyof Outputs<Raw>[Name]],
  readonly unknown[]
>[number];

export interface Method<Name extends OperationName> {
  (input: Inputs[Name], options: RawOptions): Promise<Outputs<true>[Name]>;
  (...args: Arguments<Name, CallOptions>): Promise<Outputs[Name]>;
}

/** `limit` is the size of a page. */
export interface ListMethod<Name extends OperationName> extends Method<Name> {
  pages(input: Inputs[Name], options: RawOptions): AsyncGenerator<Outputs<true>[Name]>;
  pages(...args: Arguments<Name, CallOptions>): AsyncGenerator<Outputs[Name]>;
  all(input: Inputs[Name], options: RawOptions): AsyncGenerator<ItemOf<Name, true>>;
  all(...args: Arguments<Name, CallOptions>): AsyncGenerator<ItemOf<Name, false>>;
}

export type Methods<Group extends string> = {
  readonly [Name in OperationName as Name extends `${Group}.${infer Verb}`
    ? Verb
    : never]: "cursor" extends keyof Inputs[Name] ? ListMethod<Name> : Method<Name>;
};

type Page = Record<string, unknown> & { cursor?: string };
type Send = (name: OperationName, input: object, options: CallOptions) => Promise<unknown>;

const PAGE_SIZE = 1000;

function methodFor(name: OperationName, send: Send): unknown {
  const method = (input: object = {}, options: CallOptions = {}): Promise<unknown> => send(name, input, options);
  const { list } = OPERATIONS[name];
  if (!list) return method;
  async function* pages(input: Page = {}, options?: CallOptions): AsyncGenerator<Page> {
    let { cursor } = input;
    do {
      const page = (await method({ ...input, limit: input.limit ?? PAGE_SIZE, cursor }, options)) as Page;
      ({ cursor } = page);
      yield page;
    } while (cursor);
  }
  async function* all(input?: Page, options?: CallOptions): AsyncGenerator<unknown> {
    for await (const page of pages(input, options)) yield* page[list as string] as unknown[];
  }
  return Object.assign(method, { pages, all });
}

export function methodsOf<Group extends string>(group: Group, send: Send): Methods<Group> {
  const names = (Object.keys(OPERATIONS) as OperationName[]).filter((name) => name.startsWith(`${group}.`));
  return Object.fromEntries(
    names.map((name) => [name.slice(group.length + 1), methodFor(name, send)]),
  ) as Methods<Group>;
}
