import type { JSONRPCMessage } from "@modelcontextprotocol/client";
import { RawJson, stringifyJson } from "../../json.ts";
import { type Fields, getPath, isObject, tryJson } from "../values.ts";

/**
 * The SDK uses `JSON.parse` and `JSON.stringify`, which round large integers, turn 1.0 into 1 and reorder
 * members. So a tool's arguments and every result pass through it as text, in a member named `json`.
 */

/** A message from the SDK, as it goes to the server. */
export function encode(message: JSONRPCMessage): string {
  const json = getPath(message, "params", "arguments", "json");
  if (typeof json !== "string") return JSON.stringify(message);
  const params = { ...(getPath(message, "params") as Fields), arguments: new RawJson(json) };
  return stringifyJson({ ...message, params });
}

/** A message from the server, as it goes to the SDK. Undefined if the text is not a JSON object. */
export function decode(text: string): Fields | undefined {
  const message = tryJson(text, JSON.parse);
  if (!isObject(message)) return undefined;
  return isObject(message.result) ? { ...message, result: { ...message.result, json: text } } : message;
}
