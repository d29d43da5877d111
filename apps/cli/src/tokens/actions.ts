import { newSecret, TOKEN_NAME } from "@statekeel/api";
import { FatalError } from "@statekeel/base";
import type { Right } from "@statekeel/schemas";
import { formatTable, printable } from "../terminal.ts";
import { changeTokens, readTokens } from "./file.ts";

export interface TokenOptions {
  tokens: string;
  name: string;
  access: Right;
  prefix?: string[];
  principal?: string[];
  json?: boolean;
}

export async function create({ tokens: path, name, access, prefix, principal }: TokenOptions): Promise<void> {
  if (!TOKEN_NAME.test(name)) {
    throw new FatalError(
      '--name must be up to 64 letters, digits, "-", "_", "." or "@", and begin with a letter or digit.',
    );
  }
  const { secret, sha256 } = newSecret();
  await changeTokens(path, (tokens) => {
    if (tokens.some((token) => token.name === name)) {
      throw new FatalError(`There is a token named ${name}. Choose another --name, or revoke that one.`);
    }
    return [
      ...tokens,
      { name, access, prefixes: prefix, principals: principal, created: new Date().toISOString(), sha256 },
    ];
  });
  console.log(secret);
  if (process.stderr.isTTY) console.error("Keep this secret now: the file holds only its hash.");
}

export function list({ tokens: path, json }: TokenOptions): void {
  const tokens = readTokens(path).map(({ sha256: _, ...token }) => token);
  const rows = tokens.map(({ name, access, prefixes, principals, created = "-" }) => {
    const reach = (names: string[] | undefined): string =>
      prefixes || principals ? names?.join(", ") || "-" : "(all)";
    return [name, access, reach(prefixes), reach(principals), created].map(printable);
  });
  console.log(
    json ? JSON.stringify({ tokens }) : formatTable(["name", "access", "prefixes", "principals", "created"], rows),
  );
}

export function revoke({ tokens: path, name }: TokenOptions): Promise<void> {
  return changeTokens(path, (tokens) => {
    const kept = tokens.filter((token) => token.name !== name);
    if (kept.length === tokens.length) throw new FatalError(`${path} has no token named ${printable(name)}.`);
    return kept;
  });
}
