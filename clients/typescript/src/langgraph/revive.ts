import { AIMessage, AIMessageChunk, HumanMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import { DeltaSnapshot } from "@langchain/langgraph-checkpoint";
import { isContainer, type Members } from "../documents/tree.ts";

/**
 * Loads plain JSON and the common messages as LangGraph's serializer does, without its promise for every value and
 * its second pass through text for every message. All else is left to it.
 */

export const UNUSUAL = Symbol("unusual");

export const MESSAGE_CLASSES = [HumanMessage, AIMessage, AIMessageChunk, ToolMessage, SystemMessage];

/** The names with an underscore that reach a class's constructor as they are. LangChain turns others into camel case. */
function keptNames(prototype: object | null): string[] {
  if (!prototype) return [];
  const aliases = Object.entries<string>(Reflect.get(prototype, "lc_aliases") ?? {});
  return [
    ...aliases.filter(([name, alias]) => name === alias).map(([name]) => name),
    ...keptNames(Object.getPrototypeOf(prototype)),
  ];
}

const PLAIN_NAMES = ["content", "id", "name", "type", "status", "artifact", "metadata"];

const MESSAGES = new Map<unknown, { build: new (fields: never) => object; names: Set<string> }>(
  MESSAGE_CLASSES.map((build) => [
    build.lc_name(),
    { build, names: new Set([...PLAIN_NAMES, ...keptNames(build.prototype)]) },
  ]),
);

/** LangChain refuses a message that is nested 50 deep. */
const MESSAGE_DEPTH_MAX = 40;

function classOf({ lc, type, id }: Members): ReturnType<typeof MESSAGES.get> {
  const isCore = Array.isArray(id) && id.length === 3 && id[0] === "langchain_core" && id[1] === "messages";
  return lc === 1 && type === "constructor" && isCore ? MESSAGES.get(id[2]) : undefined;
}

/** The message or the container that a record stands for, from members that are loaded already. Else the record itself. */
export function builtFrom(record: Members): unknown {
  const { lc, type, id, kwargs, args, value } = record;
  if (lc === 2 && type === "delta_snapshot") return new DeltaSnapshot(value);
  const name = lc === 2 && type === "constructor" && String(id);
  try {
    if (name === "Map") return new Map((args as never[])[0]);
    if (name === "Set") return new Set((args as never[])[0]);
    const known = classOf(record);
    return known ? new known.build(kwargs as never) : record;
  } catch {
    return record;
  }
}

function reviveMessage(record: Members): unknown {
  const [known, { kwargs }] = [classOf(record), record];
  if (!known || !isContainer(kwargs) || Array.isArray(kwargs) || Object.keys(record).length !== 4) return UNUSUAL;
  for (const name in kwargs) if (!known.names.has(name)) return UNUSUAL;
  const fields = revive(kwargs, 1);
  try {
    return fields === UNUSUAL ? fields : new known.build(fields as never);
  } catch {
    return UNUSUAL;
  }
}

/** A copy of `json` with its messages built, or `UNUSUAL`. `depth` counts from the message that holds it, if any does. */
export function revive(json: unknown, depth = 0): unknown {
  if (!isContainer(json)) return json;
  if (depth > MESSAGE_DEPTH_MAX) return UNUSUAL;
  const inner = depth && depth + 1;
  // Within a message, undefined has been through JSON once more.
  if (Array.isArray(json)) {
    const items = json.map((item) => revive(item, inner) ?? (depth > 0 || item === null ? null : undefined));
    return items.includes(UNUSUAL) ? UNUSUAL : items;
  }
  if (json.lc === 2 && json.type === "undefined") return undefined;
  if (json.lc === 2 && json.type === "delta_snapshot" && depth === 0 && Array.isArray(json.value)) {
    const items = revive(json.value);
    return items === UNUSUAL ? items : new DeltaSnapshot(items);
  }
  if (json.lc !== undefined) return depth === 0 ? reviveMessage(json) : UNUSUAL;
  const members: Members = {};
  for (const name in json) {
    const value = name === "__proto__" || name === "__lc_escaped__" ? UNUSUAL : revive(json[name], inner);
    if (value === UNUSUAL) return value;
    if (value !== undefined || depth === 0) members[name] = value;
  }
  return members;
}
