import { z } from "zod";
import type { RawEnvelope, RawJson } from "../json/parse.ts";
import { OPERATIONS_PER_REQUEST_MAX } from "../limits.ts";
import { scopeOf } from "../partitions.ts";
import {
  envelope,
  flag,
  identifier,
  ifRevision,
  integer,
  nextCursor,
  ok,
  page,
  patch,
  retry,
  revision,
  text,
  unchanged,
  unlessRevision,
} from "./fields.ts";
import { keysIn, type Operation } from "./operation.ts";

const key = identifier.describe("1 to 2,048 bytes of Unicode, such as <prefix>/<instance>/<kind>/<id>.");
const seq = integer(1n);

interface Put {
  state: RawEnvelope;
  seq: bigint;
}

export function envelopeFault({ state: { members }, seq: putSeq }: Put): string | undefined {
  if (members.state === undefined) return 'is an envelope, so it needs a "state" member of its own: {"state": …}';
  if (members.v !== undefined && members.v !== 2n) return 'has a "v" other than 2. Send 2, or leave it out';
  if (members.seq !== undefined && members.seq !== putSeq) {
    return `has a "seq" other than the write's ${putSeq}. Make them equal, or leave it out`;
  }
  return undefined;
}

const put = z
  .strictObject({ key, seq, state: envelope, if_revision: ifRevision, ...retry })
  .refine((body) => envelopeFault(body) === undefined, {
    path: ["state"],
    error: ({ input }) => envelopeFault(input as Put),
  });

const patchOf = z.strictObject({
  key,
  patch,
  initial: envelope
    .optional()
    .meta({ title: "Envelope", type: "object", description: "The envelope that an absent key starts from." }),
  seq: seq.optional().describe("The default is the stored one plus 1."),
  if_revision: ifRevision,
  ...retry,
});

const get = z
  .strictObject({
    key,
    seq: seq.nullish().describe("Get the newest version with this seq. Null means the latest."),
    revision: revision.nullish().describe("Get the version with this revision. Empty means the latest."),
    as_of: z.iso
      .datetime({ offset: true, error: "must be a time in RFC 3339, such as 2027-01-02T14:02:00Z" })
      .nullish()
      .describe("Get the version that stood at this time, by the store's clock."),
    unless_revision: unlessRevision,
  })
  .refine((body) => body.seq == null || !body.revision, {
    path: ["revision"],
    error: 'cannot go with "seq". Send one of them',
  })
  .refine((body) => body.as_of == null || (body.seq == null && !body.revision), {
    path: ["as_of"],
    error: 'cannot go with "seq" or "revision". Send one of them',
  });

const remove = z.strictObject({ key, if_revision: ifRevision, ...retry });

const putOp = put.safeExtend({ op: z.literal("put") });
const patchOp = patchOf.safeExtend({ op: z.literal("patch") });
const getOp = get.safeExtend({ op: z.literal("get") });
const deleteOp = remove.safeExtend({ op: z.literal("delete") });

function listOf<T extends z.ZodType>(op: T) {
  return z
    .array(op, { error: "must be an array" })
    .max(OPERATIONS_PER_REQUEST_MAX, `must hold at most ${OPERATIONS_PER_REQUEST_MAX} operations`);
}

const commitOps = listOf(
  z.discriminatedUnion("op", [putOp, patchOp, deleteOp], { error: 'must be "put", "patch" or "delete"' }),
).check(({ value: ops, issues }) => {
  const scope = scopeOf(ops[0]?.key ?? "");
  const seen = new Set<string>();
  for (const [index, op] of ops.entries()) {
    const refuse = (message: string) => issues.push({ code: "custom", input: ops, path: [index, "key"], message });
    if (scopeOf(op.key) !== scope) refuse("is in another scope. A commit's keys share their first two segments");
    else if (seen.has(op.key)) refuse("appears twice. A commit writes each key once");
    seen.add(op.key);
  }
});

const storedEnvelope = z.custom<RawJson>().meta({ title: "Envelope", type: "object" });
const stored = z.object({ ok, seq, revision });
const found = z.object({
  state: storedEnvelope.nullable(),
  revision: revision.describe('"" when the key is absent.'),
  unchanged,
});
const refused = z.object({
  ok: z.literal(false),
  code: z.string(),
  detail: z.string(),
  latest: integer().optional().describe("For a conflict: the stored seq, or 0."),
  revision: revision.optional(),
});

const oneKey = keysIn((input: { key: string }) => [input.key]);

export const STATE_OPERATIONS = {
  "state.put": {
    summary: "Store an envelope, if its seq is above the stored one.",
    right: "write",
    needsGrant: oneKey,
    input: put,
    output: stored,
    refusals: ["conflict"],
  },
  "state.patch": {
    summary: "Change a part of an envelope, and store the result as its next version.",
    right: "write",
    needsGrant: oneKey,
    input: patchOf,
    output: stored,
    refusals: ["conflict", "absent"],
  },
  "state.get": {
    summary: "Read a key's latest envelope, or an earlier version.",
    right: "read",
    needsGrant: oneKey,
    input: get,
    output: found,
    record: "state",
  },
  "state.list": {
    summary: "List the keys that begin with a prefix, in UTF-8 byte order.",
    right: "read",
    needsGrant: { over: "keys" },
    input: z.strictObject({
      prefix: text().default("").describe("Plain bytes. Empty lists every key."),
      envelopes: flag.optional().describe("Also give each key's revision and envelope."),
      ...page,
    }),
    output: z.object({
      keys: z.array(z.object({ key, seq, revision: revision.optional(), state: storedEnvelope.optional() })),
      cursor: nextCursor,
    }),
  },
  "state.browse": {
    summary: "List what lies just below a prefix: keys, and folders of keys.",
    right: "read",
    needsGrant: { over: "keys" },
    input: z.strictObject({
      prefix: text().default("").describe("Plain bytes."),
      depth: integer(1n, 8n)
        .default(1n)
        .describe("How many slashes below the prefix a folder ends. 2 from the top gives the scopes."),
      ...page,
    }),
    output: z.object({
      entries: z.array(
        z.object({
          name: z.string().describe("A key, or a folder with its last slash."),
          seq: seq.optional().describe("For a key."),
          keys: integer().optional().describe("For a folder: how many keys it holds."),
          time: z.string().meta({ format: "date-time" }).describe("Of the latest put."),
        }),
      ),
      cursor: nextCursor,
    }),
  },
  "state.delete": {
    summary: "Delete a key. Its history stays, and its seq starts afresh.",
    right: "write",
    needsGrant: oneKey,
    input: remove,
    output: z.object({ ok }),
    refusals: ["conflict"],
  },
  "state.history": {
    summary: "List a key's versions, newest first, deletes included.",
    right: "read",
    needsGrant: oneKey,
    input: z.strictObject({ key, ...page }),
    output: z.object({
      versions: z.array(
        z.object({
          seq,
          revision,
          time: z.string().meta({ format: "date-time" }),
          token: z.string().describe("The name of the token that wrote it, or empty."),
          deleted: flag.optional().describe("The version is a delete; seq is the one that it removed."),
          tombstone: flag.optional().describe("The version's state is null."),
        }),
      ),
      latest_only: flag.optional().describe("Keys of this kind hold credentials, and keep no history."),
      cursor: nextCursor,
    }),
  },
  "state.batch": {
    summary: "Run up to 1,000 puts, patches, gets and deletes, each with its own outcome.",
    // Each operation in it is checked as if it had come alone.
    right: "read",
    needsGrant: { over: "keys" },
    input: z.strictObject({
      ops: listOf(
        z.discriminatedUnion("op", [putOp, patchOp, getOp, deleteOp], {
          error: 'must be "put", "patch", "get" or "delete"',
        }),
      ),
      ...retry,
    }),
    output: z.object({ results: z.array(z.union([stored, found.extend({ ok }), z.object({ ok }), refused])) }),
    bulk: true,
  },
  "state.commit": {
    summary: "Run up to 1,000 puts, patches and deletes in one scope: all of them, or none.",
    right: "write",
    needsGrant: keysIn(({ ops }: { ops: { key: string }[] }) => ops.map((op) => op.key)),
    input: z.strictObject({ ops: commitOps, ...retry }),
    output: z.object({ ok, results: z.array(z.union([stored, z.object({ ok })])) }),
    refusals: ["conflict", "absent"],
    bulk: true,
  },
} as const satisfies Record<string, Operation>;
