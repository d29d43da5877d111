import type { Statekeel } from "../statekeel.ts";
import { nextHead } from "./changes.ts";
import { FirstLayout } from "./first-layout.ts";
import { type Change, Heads, type Version } from "./heads.ts";
import { type Address, headKey, threadKey } from "./keys.ts";
import { type Found, type Head, withWritesMerged } from "./layout.ts";
import { Namespace, type Sources } from "./namespace.ts";

/** The threads under one prefix, in either layout. */
export class Threads implements Sources {
  readonly heads: Heads;
  readonly firstLayout: FirstLayout;

  constructor(
    readonly client: Statekeel,
    readonly prefix: string,
  ) {
    this.heads = new Heads(client);
    this.firstLayout = new FirstLayout(client, prefix);
  }

  async open(address: Address): Promise<Namespace> {
    const key = headKey(this.prefix, address);
    return new Namespace(this, key, address, await this.heads.latest(key));
  }

  async openKey(key: string): Promise<Namespace | undefined> {
    const version = await this.heads.latest(key);
    const head = version.document?.tree.state;
    return head && new Namespace(this, key, { thread: head.thread, ns: head.ns }, version);
  }

  /** As it was last seen, with no request. */
  peek(address: Address): Namespace | undefined {
    const key = headKey(this.prefix, address);
    const version = this.heads.peek(key);
    return version && new Namespace(this, key, address, version);
  }

  /** The checkpoint with this id, or else the latest. */
  async find(
    address: Address,
    id: string | undefined,
  ): Promise<{ namespace: Namespace; found: Found | undefined }> {
    // Both travel in one request, which spares a new thread a round trip.
    const isCold = id === undefined && !this.peek(address)?.head?.latest;
    const [namespace, older] = await Promise.all([
      this.open(address),
      isCold && this.firstLayout.latestKey(address),
    ]);
    const wanted = id ?? namespace.head?.latest?.checkpoint.id;
    if (wanted !== undefined) return { namespace, found: await namespace.find(wanted) };
    const key = isCold ? older : await this.firstLayout.latestKey(address);
    return { namespace, found: key ? await this.inFirstLayout(key, namespace) : undefined };
  }

  /** A checkpoint of the first layout, with any writes that it has been given since. */
  async inFirstLayout(key: string, namespace?: Namespace): Promise<Found | undefined> {
    const found = await this.firstLayout.at(key);
    return found && (namespace ?? (await this.open({ thread: found.thread, ns: found.ns }))).completed(found);
  }

  /** `make` gets the namespace with the head as it stands after the changes before this one. */
  change(
    address: Address,
    options: Omit<Change, "apply">,
    make: (namespace: Namespace & { head: Head }, version: Version) => Head | Promise<Head>,
  ): Promise<void> {
    const key = headKey(this.prefix, address);
    const current = (head: Head | undefined, version: Version): Head =>
      !head ? nextHead(address, version) : options.isCheckpoint ? withWritesMerged(head) : head;
    const apply = (head: Head | undefined, version: Version): Head | Promise<Head> =>
      make(
        new Namespace(this, key, address, version, current(head, version)) as Namespace & {
          head: Head;
        },
        version,
      );
    return this.heads.change(key, { ...options, apply });
  }

  async delete(thread: string): Promise<void> {
    const prefix = threadKey(this.prefix, thread);
    await this.client.state.purge({ prefix }).finally(() => this.heads.forget(`${prefix}/`));
  }
}
