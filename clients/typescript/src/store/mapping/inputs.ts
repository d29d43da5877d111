import type { RawJson } from "../../json.ts";
import type { Seq } from "../store.ts";
import type { Fields } from "../values.ts";

export const OPERATIONS = ["put", "get", "list", "delete"] as const;
export type Operation = (typeof OPERATIONS)[number];

export const INPUT_NAMES = ["key", "seq", "prefix", "instance", "kind", "id", "envelope"];

/** What a template may name. */
export interface Inputs extends Fields {
  key: string;
  seq: Seq | null;
}

export function inputsOf(key: string, seq?: Seq, envelope?: RawJson): Inputs {
  const [prefix, instance = "", kind = "", ...id] = key.split("/");
  return { key, seq: seq ?? null, prefix, instance, kind, id: id.join("/"), envelope: envelope ?? null };
}

export function listInputsOf(prefix: string): Inputs {
  return { ...inputsOf(prefix), prefix };
}
