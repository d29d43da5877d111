import type { Checkpoint } from "@langchain/langgraph-checkpoint";
import type { Statekeel } from "../statekeel.ts";
import { type Address, hex4, segment, sha256, threadKey } from "./keys.ts";
import type { Found, Write } from "./layout.ts";
import type { Payload } from "./payloads.ts";

/** Reads the threads that release 0.2.0 stored, with a key for each checkpoint, value and task. Nothing writes them now. */

export const FIRST_LAYOUT_FOLDERS = ["checkpoint", "value", "writes", "piece"];
const CHECKPOINT_ID_MAX = 160;
/** Each may be large, and an answer has a limit. */
const READ_AT_ONCE = 16;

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

/** Of a checkpoint's key under `prefix`: its namespace as a segment, and its mirrored id. Nothing for any other key. */
export function parseCheckpointKey(prefix: string, key: string): { ns: string; sortKey: string } | undefined {
  const [, kind, ns, sortKey] = key.slice(prefix.length + 1).split("/");
  return kind === "checkpoint" && ns && sortKey ? { ns, sortKey } : undefined;
}

interface CheckpointRecord extends Address {
  parent?: string;
  checkpoint: Omit<Checkpoint, "channel_values">;
  metadata: Payload;
}

interface TaskRecord {
  task: string;
  path: string;
  writes: [index: number, channel: string, value: Payload][];
}

export class FirstLayout {
  constructor(
    private readonly client: Statekeel,
    private readonly prefix: string,
  ) {}

  checkpointsOf(address: Address): string {
    return this.#folder(address, "checkpoint");
  }

  /** The key of the checkpoint with the greatest id. */
  async latestKey(address: Address): Promise<string | undefined> {
    return (await this.client.state.list({ prefix: this.checkpointsOf(address), limit: 1 })).keys[0]?.key;
  }

  async find(address: Address, id: string): Promise<Found | undefined> {
    return id.length > CHECKPOINT_ID_MAX ? undefined : this.at(this.checkpointsOf(address) + mirrored(id));
  }

  async at(key: string): Promise<Found | undefined> {
    const record = await this.#get<CheckpointRecord>(key);
    if (!record) return undefined;
    const { thread, ns, checkpoint, metadata, parent = null } = record;
    const versions = Object.entries(checkpoint.channel_versions ?? {});
    const valueKeys = versions.map(
      ([channel, version]) => `${this.#folder(record, "value")}${segment(channel)}/${segment(String(version))}`,
    );
    const [payloads, { keys }] = await Promise.all([
      this.#getAll<Payload>(valueKeys),
      this.client.state.list({ prefix: `${this.#folder(record, "writes")}${segment(checkpoint.id)}/` }),
    ]);
    const values = Object.fromEntries(
      versions.flatMap(([channel], at) => (payloads[at] ? [[channel, payloads[at]]] : [])),
    );
    const writes = (await this.#getAll<TaskRecord>(keys.map((entry) => entry.key))).flatMap(
      (task) => task?.writes.map((write): Write => [checkpoint.id, task.task, task.path, ...write]) ?? [],
    );
    return { thread, ns, stored: { values, histories: {}, checkpoint, metadata, parent }, writes };
  }

  #folder({ thread, ns }: Address, name: string): string {
    return `${threadKey(this.prefix, thread)}/${name}/${segment(ns)}/`;
  }

  async #getAll<T>(keys: string[]): Promise<(T | undefined)[]> {
    const records: (T | undefined)[] = [];
    for (let at = 0; at < keys.length; at += READ_AT_ONCE)
      records.push(...(await Promise.all(keys.slice(at, at + READ_AT_ONCE).map((key) => this.#get<T>(key)))));
    return records;
  }

  async #get<T>(key: string): Promise<T | undefined> {
    // Numbers must come back as LangGraph wrote them, and never as `bigint`.
    const { state: envelope } = await this.client.state.get({ key }, { raw: true });
    const state = envelope ? JSON.parse(envelope.text).state : undefined;
    if (!state?.pieces) return state;
    const folder = `${key.slice(0, key.indexOf("/", this.prefix.length + 1))}/piece/${state.sha256}/`;
    const pieces = await this.#getAll<string>(Array.from({ length: state.pieces }, (_, index) => folder + index));
    const whole = Buffer.concat(pieces.map((piece) => Buffer.from(piece ?? "", "base64")));
    if (sha256(whole) !== state.sha256) throw missingPiece(key);
    return JSON.parse(whole.toString()).state;
  }
}

export const missingPiece = (key: string): Error =>
  new Error(`A piece of ${key} is missing or changed. If its thread was being deleted, delete it again.`);
