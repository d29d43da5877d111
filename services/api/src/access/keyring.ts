import { hash, randomBytes } from "node:crypto";
import { type Problem, parseRequest, RIGHTS } from "@statekeel/schemas";
import { z } from "zod";
import type { Token } from "./token.ts";

export const TOKEN_NAME = /^[a-z\d][\w.@-]{0,63}$/i;

const names = z
  .array(
    z
      .string()
      .min(1)
      .refine((text) => text.isWellFormed()),
  )
  .optional();

/** Strict, because a misspelt `prefixes` would otherwise make a token reach everything. */
const tokenFile = z.strictObject({
  tokens: z.array(
    z.strictObject({
      name: z.string().regex(TOKEN_NAME),
      access: z.enum(RIGHTS),
      prefixes: names,
      principals: names,
      created: z.string().optional(),
      sha256: z.string().regex(/^[\da-f]{64}$/),
    }),
  ),
});

export type TokenEntry = z.output<typeof tokenFile>["tokens"][number];

/** A secret is 256 random bits, so a plain hash is enough. */
const digestOf = (secret: string): string => hash("sha256", secret);

export function newSecret(): { secret: string; sha256: string } {
  const secret = `keel_${randomBytes(32).toString("hex")}`;
  return { secret, sha256: digestOf(secret) };
}

/** Errors quote nothing from the file, where someone may have pasted a secret. */
export function parseTokens(text: string): TokenEntry[] {
  let json: unknown;
  try {
    json = parseRequest(Buffer.from(text));
  } catch (error) {
    const place = /expected .*|twice/.exec((error as Problem).detail)?.[0] ?? "";
    throw new Error(
      place === "twice" ? "it has a field twice" : `it is not valid JSON: ${place.replace(/\.$/, "")}`,
    );
  }
  const { data, error } = tokenFile.safeParse(json);
  if (error) {
    const { path, code } = error.issues[0] as z.core.$ZodIssue;
    const fault = code === "unrecognized_keys" ? "has an unknown field" : "is missing or not valid";
    throw new Error(`${z.core.toDotPath(path) || "its top level"} ${fault}`);
  }
  for (const field of ["name", "sha256"] as const) {
    if (new Set(data.tokens.map((token) => token[field])).size < data.tokens.length) {
      throw new Error(`two tokens have the same ${field}`);
    }
  }
  return data.tokens;
}

/** The tokens of one version of the file. */
export class Keyring {
  readonly #byDigest = new Map<string, Token>();

  constructor(entries: readonly TokenEntry[]) {
    for (const { name, access, prefixes, principals, created, sha256 } of entries) {
      const grants =
        prefixes || principals
          ? {
              prefixes: prefixes ?? [],
              principals: [...new Set(principals)],
              since: Date.parse(created ?? "") || 0,
            }
          : null;
      this.#byDigest.set(sha256, { name, access, grants });
    }
  }

  find(secret: string): Token | undefined {
    return this.#byDigest.get(digestOf(secret));
  }
}
