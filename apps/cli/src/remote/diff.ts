import { styleText } from "node:util";
import { createTwoFilesPatch } from "diff";
import { printable } from "../terminal.ts";
import type { RemoteOptions } from "./commands.ts";
import { connectTo } from "./connect.ts";
import { indentJson } from "./print.ts";

/** Beyond this, finding the shortest difference is not worth the wait. */
const SEARCH_MS = 10_000;
const COLOURS: Record<string, "green" | "red" | "cyan"> = { "+": "green", "-": "red", "@": "cyan" };

export async function diff([key = "", from = "", to]: string[], options: RemoteOptions): Promise<void> {
  const keel = connectTo(options);
  const read = async (version: string | undefined): Promise<string> => {
    const which =
      version === undefined ? {} : /^\d+$/.test(version) ? { seq: BigInt(version) } : { revision: version };
    const { state } = await keel.state.get({ key, ...which }, { raw: true });
    if (!state)
      throw Object.assign(new Error(`The key has no ${version ? `version ${version}` : "latest version"}.`), {
        code: "absent",
      });
    return `${indentJson(state.text)}\n`;
  };
  const [before, after] = await Promise.all([read(from), read(to)]);
  const [beforeName, afterName] = [from, to ?? "latest"].map((version) => printable(`${key}@${version}`)) as [
    string,
    string,
  ];
  const patch = createTwoFilesPatch(beforeName, afterName, before, after, undefined, undefined, {
    context: 3,
    timeout: SEARCH_MS,
  });
  if (patch === undefined)
    throw new Error("The two versions have too little in common to compare. Get each instead.");
  const coloured = process.stdout.isTTY && process.stdout.hasColors();
  for (const line of patch.trimEnd().split("\n").slice(1)) {
    const colour = coloured && COLOURS[line[0] as string];
    console.log(colour ? styleText(colour, line) : line);
  }
}
