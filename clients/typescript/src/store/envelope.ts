import { StoreError } from "./error.ts";
import { asCount, isObject } from "./values.ts";

export const ENVELOPE_VERSION = 2;

export interface Envelope<State = unknown> {
  /** Current agentd leaves it out. */
  v?: number;
  kind: string;
  id: string;
  seq: number | bigint;
  /** Unix milliseconds. */
  ts: number | bigint;
  instance: string;
  hash?: string | null;
  /** Null in a tombstone. */
  state: State;
}

function findDefect(value: unknown): string | undefined {
  if (!isObject(value)) return "it is not an object";
  if (value.v !== undefined && value.v !== ENVELOPE_VERSION) return `its "v" is not ${ENVELOPE_VERSION}`;
  const text = ["kind", "id", "instance"].find((name) => typeof value[name] !== "string");
  if (text) return `its "${text}" is not a string`;
  const count = ["seq", "ts"].find((name) => asCount(value[name]) === undefined);
  if (count) return `its "${count}" is not a whole number`;
  if (value.hash != null && typeof value.hash !== "string") return 'its "hash" is not a string';
  return value.state === undefined ? 'it has no "state"' : undefined;
}

export const Envelope = {
  /** Stamps the version and the time. */
  create<State>(fields: Omit<Envelope<State>, "v" | "ts">): Envelope<State> {
    return { v: ENVELOPE_VERSION, ts: Date.now(), ...fields };
  },

  /** Gives the value itself, unknown members included, or throws Corrupt. */
  from(value: unknown, name = "The value"): Envelope {
    const defect = findDefect(value);
    if (defect) throw new StoreError("Corrupt", `${name} is not an envelope: ${defect}.`);
    return value as Envelope;
  },

  isTombstone(envelope: Envelope): boolean {
    return envelope.state === null;
  },
};
