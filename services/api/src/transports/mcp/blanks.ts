import { getOrCreate } from "@statekeel/base";
import { OPERATIONS, type OperationName, RawJson } from "@statekeel/schemas";
import { z } from "zod";
import { isObject } from "./protocol.ts";

/**
 * Models fill optional arguments with "" or null, and mean nothing by it. Each operation's schema is read
 * once, so that a call looks only at its optional fields. Envelopes and documents have no fields in a
 * schema, and are still raw bytes here, so they are never changed.
 */

type Clearer = (value: unknown) => void;

/** Here "" means that the record must be absent. Without it, the write would be unconditional. */
const MEANT_WHEN_EMPTY = "if_revision";

function objectClearer({ shape }: z.ZodObject): Clearer {
  const fields = Object.entries<z.ZodType>(shape);
  const optional = fields.filter(([, field]) => field.safeParse(undefined).success).map(([name]) => name);
  const nested = fields.flatMap(([name, field]) => {
    const clear = clearerOf(field);
    return clear ? [{ name, clear }] : [];
  });
  return (object) => {
    if (!isObject(object)) return;
    for (const name of optional) {
      const value = object[name];
      // To a schema this is the same as `delete`, which would make the object slow.
      if (value === null || (value === "" && name !== MEANT_WHEN_EMPTY)) object[name] = undefined;
    }
    for (const { name, clear } of nested) clear(object[name]);
  };
}

function unionClearer({ def: { discriminator, options } }: z.ZodDiscriminatedUnion): Clearer {
  const byTag = new Map<unknown, Clearer | undefined>();
  for (const option of options) {
    for (const tag of option._zod.propValues?.[discriminator] ?? []) byTag.set(tag, clearerOf(option));
  }
  return (value) => {
    if (isObject(value)) byTag.get(value[discriminator])?.(value);
  };
}

/** Nothing for a schema that has no fields within it. */
function clearerOf(schema: z.core.$ZodType): Clearer | undefined {
  if (schema instanceof z.ZodObject) return objectClearer(schema);
  if (schema instanceof z.ZodDiscriminatedUnion) return unionClearer(schema);
  if (schema instanceof z.ZodPipe) return clearerOf(schema.in);
  if (schema instanceof z.ZodArray) {
    const clear = clearerOf(schema.element);
    if (!clear) return undefined;
    return (items) => {
      if (Array.isArray(items)) for (const item of items) clear(item);
    };
  }
  // Optional, nullable, with a default, and the like.
  const { def } = schema._zod;
  return "innerType" in def ? clearerOf(def.innerType as z.core.$ZodType) : undefined;
}

const clearers = new Map<OperationName, Clearer>();

/** Leaves out, in place, the optional arguments that are "" or null. */
export function clearBlanks(name: OperationName, body: unknown): void {
  getOrCreate(clearers, name, () => objectClearer(OPERATIONS[name].input))(body);
  // A put replaces a task whatever its document is, but a patch with a blank one would lose the stored one.
  const changed = name === "tasks.patch" && isObject(body) && body.task;
  if (isObject(changed) && changed.document instanceof RawJson && changed.document.bytes.length <= 4)
    if (["null", '""'].includes(changed.document.bytes.toString())) changed.document = undefined;
}
