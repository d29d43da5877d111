import { z } from "zod";
import { RawEnvelope } from "../json/parse.ts";
import { operationOf, PATCH_VERBS, type PatchOperation, RawPatch } from "../json/patch-operations.ts";
import { FREE_TEXT_BYTES_MAX, IDENTIFIER_BYTES_MAX, INTEGER_MAX, PAGE_MAX } from "../limits.ts";

/** The kinds of field that operations are made of. Messages complete the sentence `"field" …`. */

export function integer(min = 0n, max = INTEGER_MAX) {
  const error = `must be an integer from ${min} to ${max === INTEGER_MAX ? "2^63-1" : max}`;
  const range = max === INTEGER_MAX ? { format: "int64" } : { maximum: Number(max) };
  return z
    .custom<bigint>((value) => typeof value === "bigint" && value >= min && value <= max, { error })
    .meta({ type: "integer", minimum: Number(min), ...range });
}

export function text(bytesMax = IDENTIFIER_BYTES_MAX) {
  return z
    .string({ error: "must be a string" })
    .refine((value) => value.isWellFormed(), "must be well-formed Unicode, with no lone surrogate")
    .refine(
      (value) => value.length * 3 <= bytesMax || Buffer.byteLength(value) <= bytesMax,
      `must be at most ${bytesMax} bytes of UTF-8`,
    );
}

export const identifier = text().min(1, "must not be empty");

export const flag = z.boolean({ error: "must be true or false" });

export const envelope = z
  .custom<RawEnvelope>((value) => value instanceof RawEnvelope, {
    error: 'must be an envelope: a JSON object with a "state" member',
  })
  .meta({
    title: "Envelope",
    type: "object",
    required: ["state"],
    description: "An envelope. It comes back byte for byte.",
  });

export const patch = z
  .custom<RawPatch>((value) => value instanceof RawPatch, { error: "must be a JSON Patch: an array of operations" })
  .meta({
    title: "Patch",
    type: "array",
    description: "A JSON Patch (RFC 6902). What it does not touch, and the values that it brings, stay exact.",
    items: {
      type: "object",
      required: ["op", "path"],
      properties: {
        op: { enum: PATCH_VERBS },
        path: { type: "string", description: "A JSON Pointer. It ends with /- to append to an array." },
        from: { type: "string", description: "For move and copy." },
        value: { description: "For add, replace and test." },
      },
    },
  })
  .transform(({ items }, { issues }) =>
    items.map((item, index) => {
      const operation = operationOf(item);
      if (typeof operation === "string")
        issues.push({
          code: "custom",
          input: item,
          path: [],
          message: `has an operation, number ${index}, that ${operation}`,
        });
      return operation as PatchOperation;
    }),
  );

export const revision = text(128).describe("An opaque string that changes with every write of a record.");

export const ifRevision = text(128)
  .optional()
  .describe('Write only if the stored revision is this one. "" means that the record must be absent.');

export const unlessRevision = text(128).nullish().describe("Leave the record out if it still has this revision.");

export const unchanged = z
  .literal(true)
  .optional()
  .describe('The record still has "unless_revision", and is left out.');

/** What every write may carry, so that it is safe to send again. */
export const retry = {
  request_id: text(128)
    .optional()
    .describe("Unique to this write. A repeat with the same one gets the first answer, and stores nothing."),
  request_age_ms: integer(0n, BigInt(Number.MAX_SAFE_INTEGER))
    .optional()
    .describe(
      "On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late.",
    ),
};

export const page = {
  limit: integer(1n, BigInt(PAGE_MAX)).nullish().describe("The most to return. Without it, everything."),
  cursor: text(4 * IDENTIFIER_BYTES_MAX)
    .nullish()
    .describe("Where to go on: the cursor of the page before."),
};

export const nextCursor = z.string().optional().describe("Present only when more follow.");

export const ok = z.literal(true);

/** Fields of tasks, events and calls that may be left out. */
export const label = text().default("");
export const freeText = text(FREE_TEXT_BYTES_MAX).default("");
export const amount = integer().default(0n);
export const seconds = amount.describe("Unix seconds.");

export const verdict = z.object({
  ok: flag,
  count: integer().describe("How many stored records were checked and found sound."),
  purged: integer().optional().describe("How many purged records were passed on the way."),
  restarts: integer()
    .optional()
    .describe("How many times the chain began again at seq 1, after all of it was purged."),
  seq: integer().optional().describe("Where the first break is."),
  kind: z.enum(["sequence_break", "link_mismatch", "digest_mismatch"]).optional(),
});

export const order = z
  .enum(["oldest", "newest"], { error: "must be oldest or newest" })
  .nullish()
  .describe("Which come first: oldest or newest.");

export const chainPage = {
  order,
  from_seq: integer().nullish().describe("Begin at this seq, in that order."),
  ...page,
};
