import { JsonPlusSerializer, type SerializerProtocol } from "@langchain/langgraph-checkpoint";
import { isContainer } from "../documents/tree.ts";
import { type Known, KnownItems } from "./known-items.ts";
import { plainJson } from "./plain-json.ts";
import { builtFrom, revive, UNUSUAL } from "./revive.ts";
import { shapeOf } from "./shapes.ts";

/** A serialized value: as JSON where that is exact, and otherwise as its bytes. */
export type Payload = { json: unknown } | { type: string; base64: string };

/** The store's limit, less the levels that a thread puts around a payload. */
const DEPTH_MAX = 500;

function countOf(json: Buffer, byte: number): number {
  let count = 0;
  for (let at = json.indexOf(byte); at >= 0 && count <= DEPTH_MAX; at = json.indexOf(byte, at + 1)) count++;
  return count;
}

function tooDeep(json: Buffer): boolean {
  if (countOf(json, 0x5b) + countOf(json, 0x7b) <= DEPTH_MAX) return false;
  for (let at = 0, depth = 0, quoted = false; at < json.length; at++) {
    const byte = json[at];
    if (byte === 0x22) quoted = !quoted;
    else if (quoted) at += byte === 0x5c ? 1 : 0;
    else if (byte === 0x5d || byte === 0x7d) depth--;
    else if ((byte === 0x5b || byte === 0x7b) && ++depth > DEPTH_MAX) return true;
  }
  return false;
}

function survivesParsing(json: Buffer): boolean {
  try {
    return json.equals(Buffer.from(JSON.stringify(JSON.parse(json.toString()))));
  } catch {
    return false;
  }
}

const isList = (value: unknown): value is unknown[] => Array.isArray(value) && value.constructor === Array;

/** What JSON leaves out of an object, and cannot write alone. */
export const isUnstorable = (value: unknown): boolean => typeof value === "function" || typeof value === "symbol";

/** Turns a graph's values into payloads and back, with the results that its serializer would give. */
export class Payloads {
  /** LangGraph's own serializer is known to treat each item of a list by itself. */
  readonly #standard: boolean;
  readonly #known = new KnownItems();

  constructor(readonly serde: SerializerProtocol) {
    this.#standard = serde.constructor === JsonPlusSerializer && Object.keys(serde).length === 0;
  }

  /** It has read all of the value before it first waits, so later changes do not count. */
  async dump(value: unknown): Promise<Payload> {
    if (!this.#standard || value instanceof Uint8Array) return this.#dumpWhole(value);
    const items = isList(value) ? value : [isUnstorable(value) ? undefined : value];
    const json: unknown[] = [];
    const unusual: number[] = [];
    let previous: Known | undefined;
    for (let at = 0; at < items.length; at++) {
      const item = items[at];
      previous = isContainer(item) ? (this.#known.find(item, previous) ?? this.#learn(item, previous)) : undefined;
      json[at] = previous
        ? previous.json
        : isContainer(item) || typeof item === "function"
          ? UNUSUAL
          : plainJson(item);
      if (json[at] === UNUSUAL) unusual.push(at);
    }
    if (unusual.length > 0) {
      const fresh = await this.#dumpItems(unusual.map((at) => items[at]));
      if (!fresh) return this.#dumpWhole(value);
      for (const [index, at] of unusual.entries()) json[at] = fresh[index];
    }
    return { json: isList(value) ? json : json[0] };
  }

  /** The result is the caller's own. */
  async load(payload: Payload): Promise<unknown> {
    if (!("json" in payload)) {
      const bytes = new Uint8Array(Buffer.from(payload.base64, "base64"));
      // The first layout stored a function as no JSON at all.
      const isNothing = this.#standard && payload.type === "json" && bytes.length === 0;
      if (isNothing) return undefined;
      const isDeep = this.#standard && payload.type === "json";
      return isDeep
        ? this.#loadLeniently(JSON.parse(Buffer.from(bytes).toString()))
        : this.serde.loadsTyped(payload.type, bytes);
    }
    const { json } = payload;
    if (!this.#standard) return this.#loadBySerde(json);
    const sources = Array.isArray(json) ? json : [json];
    const items = sources.map((source) => revive(source));
    for (let at = items.indexOf(UNUSUAL); at >= 0; at = items.indexOf(UNUSUAL, at + 1))
      items[at] = await this.#loadLeniently(sources[at]);
    this.#known.loaded(items, sources);
    return Array.isArray(json) ? items : items[0];
  }

  #learn(item: object, previous: Known | undefined): Known | undefined {
    const shape = shapeOf(item);
    const json = shape ? plainJson(item) : UNUSUAL;
    return shape && json !== UNUSUAL ? this.#known.saved(item, shape, json, previous) : undefined;
  }

  /** An object that the serializer cannot load would make its thread unreadable for good. That one alone stays JSON. */
  async #loadLeniently(json: unknown): Promise<unknown> {
    if (!isContainer(json)) return json;
    try {
      return await this.#loadBySerde(json);
    } catch {
      if (Array.isArray(json)) return Promise.all(json.map((item) => this.#loadLeniently(item)));
      const entries = Object.entries(json).map(async ([name, member]) => [name, await this.#loadLeniently(member)]);
      return builtFrom(Object.fromEntries(await Promise.all(entries)));
    }
  }

  #loadBySerde(json: unknown): Promise<unknown> {
    return this.serde.loadsTyped("json", Buffer.from(JSON.stringify(json)));
  }

  /** Undefined if they would not come out as they do within their value. */
  async #dumpItems(items: unknown[]): Promise<unknown[] | undefined> {
    const [, data] = await this.serde.dumpsTyped(items);
    const bytes = Buffer.from(data.buffer, data.byteOffset, data.length);
    if (bytes[0] !== 0x5b || tooDeep(bytes) || bytes.includes('"[Circular]"')) return undefined;
    return JSON.parse(bytes.toString());
  }

  async #dumpWhole(value: unknown): Promise<Payload> {
    const [type, data] = await this.serde.dumpsTyped(value);
    const bytes = Buffer.from(data.buffer, data.byteOffset, data.length);
    const isJson = type === "json" && !tooDeep(bytes) && survivesParsing(bytes);
    return isJson ? { json: JSON.parse(bytes.toString()) } : { type, base64: bytes.toString("base64") };
  }
}
