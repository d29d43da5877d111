/** Where each record lives. Stored threads depend on every rule here: see "Layout" in docs/langgraph.md. */
import { hash } from "node:crypto";

// Together these keep every key within the store's 2,048 bytes.
const PREFIX_BYTES_MAX = 512;
const NAME_BYTES_MAX = 256;
const CHECKPOINT_ID_MAX = 160;

const hex4 = (unit: number): string => unit.toString(16).padStart(4, "0");

export const sha256 = (data: string | Uint8Array): string => hash("sha256", data);

/** Any text as one segment, which no other text shares. */
export function segment(name: string): string {
  const escaped = name.replace(/[%/\p{Cc}\p{Cs}]/gu, (character) => `%${hex4(character.charCodeAt(0))}`);
  return Buffer.byteLength(escaped) > NAME_BYTES_MAX ? `%#${sha256(escaped)}` : escaped || "%";
}

/** A segment that sorts the opposite way to its id, because a list only runs upwards. */
export function mirrored(id: string): string {
  const codes: number[] = [];
  for (let at = 0; at < id.length; at++) {
    const unit = id.charCodeAt(at);
    if (unit >= 0x2d && unit <= 0x77) codes.push(0xa7 - unit);
    else codes.push(...Buffer.from((unit < 0x2d ? "{" : "-") + hex4(0xffff - unit)));
  }
  return `${Buffer.from(codes).toString("latin1")}~`;
}

export function checkPrefix(prefix: string): string {
  const root = typeof prefix === "string" ? prefix.replace(/\/$/, "") : "";
  // Only a thread's segment starts with "@", so that no thread holds another saver's prefix.
  if (/(^|\/)(@|\/|$)|\p{Cs}/u.test(root) || Buffer.byteLength(root) > PREFIX_BYTES_MAX) {
    throw new TypeError(
      `The saver's prefix must be text of 1 to ${PREFIX_BYTES_MAX} bytes, such as "langgraph", with no segment that is empty or starts with "@".`,
    );
  }
  return root;
}

export const threadKey = (prefix: string, thread: string): string => `${prefix}/@${segment(thread)}`;

/** The parts of a checkpoint's key under `prefix`, or nothing for any other key. */
export function parseCheckpointKey(prefix: string, key: string): { ns: string; sortKey: string } | undefined {
  const [, kind, ns, sortKey] = key.slice(prefix.length + 1).split("/");
  return kind === "checkpoint" && ns && sortKey ? { ns, sortKey } : undefined;
}

/** The keys of one namespace of one thread. */
export class Keys {
  readonly #thread: string;
  readonly #ns: string;

  constructor(prefix: string, thread: string, ns: string) {
    this.#thread = threadKey(prefix, thread);
    this.#ns = segment(ns);
  }

  get everyNamespace(): string {
    return `${this.#thread}/checkpoint/`;
  }

  get checkpoints(): string {
    return `${this.everyNamespace}${this.#ns}/`;
  }

  checkpoint(id: string): string {
    if (id.length > CHECKPOINT_ID_MAX) {
      throw new RangeError(
        `A checkpoint's id may have ${CHECKPOINT_ID_MAX} characters, not ${id.length}. Use uuid6().`,
      );
    }
    return this.checkpoints + mirrored(id);
  }

  value(channel: string, version: string | number): string {
    return `${this.#thread}/value/${this.#ns}/${segment(channel)}/${segment(String(version))}`;
  }

  tasks(checkpointId: string): string {
    return `${this.#thread}/writes/${this.#ns}/${segment(checkpointId)}/`;
  }

  task(checkpointId: string, taskId: string): string {
    return this.tasks(checkpointId) + segment(taskId);
  }
}

/** A piece of a large record lives in that record's thread, so the same purge takes it. */
export function pieceKey(prefix: string, recordKey: string, digest: string, index: number): string {
  return `${recordKey.slice(0, recordKey.indexOf("/", prefix.length + 1))}/piece/${digest}/${index}`;
}
