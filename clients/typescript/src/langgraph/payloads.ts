import { JsonPlusSerializer, type SerializerProtocol } from "@langchain/langgraph-checkpoint";

/** A serialized value: as JSON where that is exact, and otherwise as its bytes. */
export type Payload = { json: unknown } | { type: string; base64: string };

/** The store's limit, less the levels that a record puts around a payload. */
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

/** Gives the JSON text of a `Payload`, so that what the serializer wrote need not be parsed. */
export async function dump(serde: SerializerProtocol, value: unknown): Promise<string> {
  const [type, data] = await serde.dumpsTyped(value);
  const bytes = Buffer.from(data.buffer, data.byteOffset, data.length);
  const standard = serde.constructor === JsonPlusSerializer && bytes.length > 0;
  if (type === "json" && !tooDeep(bytes) && (standard || survivesParsing(bytes)))
    return `{"json":${bytes.toString()}}`;
  return JSON.stringify({ type, base64: bytes.toString("base64") });
}

export function load(serde: SerializerProtocol, payload: Payload): Promise<unknown> {
  return "json" in payload
    ? serde.loadsTyped("json", Buffer.from(JSON.stringify(payload.json)))
    : serde.loadsTyped(payload.type, new Uint8Array(Buffer.from(payload.base64, "base64")));
}
