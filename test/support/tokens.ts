import { join } from "node:path";
import { statekeel } from "../servers/statekeel.ts";
import type { Shape } from "./deployment.ts";
import { deploy, scratch } from "./deployment.ts";
import { Http } from "./http.ts";

/** A file of tokens, made by the real command. */
export class TokenFile {
  readonly path = join(scratch("tokens"), "tokens.json");

  async run(...args: string[]) {
    const command = statekeel(["token", ...args, "--tokens", this.path]);
    return { code: await command.exited, output: command.output };
  }

  async create(name: string, access: string, ...scope: string[]): Promise<string> {
    const { code, output } = await this.run("create", "--name", name, "--access", access, ...scope);
    if (code !== 0) throw new Error(output);
    return output.trim();
  }
}

export const bearer = (secret: string) => ({ authorization: `Bearer ${secret}` });

/** A store with tokens. `as` makes one, and gives a client that has it. */
export async function deployGuarded(shape: Shape) {
  const tokens = new TokenFile();
  const secret = await tokens.create("root", "admin");
  const store = await deploy({ ...shape, flags: [...(shape.flags ?? []), "--tokens", tokens.path] });
  const as = async (name: string, access: string, ...scope: string[]) =>
    new Http(store.http.url, bearer(await tokens.create(name, access, ...scope)));
  return { store, tokens, secret, as, root: new Http(store.http.url, bearer(secret)) };
}
