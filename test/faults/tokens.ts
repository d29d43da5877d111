import { join } from "node:path";
import { statekeel } from "../servers/statekeel.ts";

export interface Scope {
  prefix: string;
  principal: string;
}

export const TENANT: Scope = { prefix: "tenant/a", principal: "tenant" };
/** Its names begin as the tenant's do. */
export const NEIGHBOUR: Scope = { prefix: "tenant/a0", principal: "tenant0" };

export interface Secrets {
  operator: string;
  tenant: string;
}

/** Makes a token that reaches everything, and one with every right in the tenant's scope. */
export async function createTokens(folder: string, bin?: string): Promise<{ file: string; secrets: Secrets }> {
  const file = join(folder, "tokens.json");
  const create = async (name: string, ...scope: string[]) => {
    const command = statekeel(
      ["token", "create", "--tokens", file, "--name", name, "--access", "admin", ...scope],
      {},
      bin,
    );
    if ((await command.exited) !== 0) throw new Error(command.output);
    return command.output.trim();
  };
  const operator = await create("operator");
  const tenant = await create("tenant", "--prefix", TENANT.prefix, "--principal", TENANT.principal);
  return { file, secrets: { operator, tenant } };
}
