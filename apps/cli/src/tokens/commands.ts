import type { Command } from "commander";
import { flag } from "../options.ts";
import { reporting } from "../reporting.ts";
import { another, oneOf, pathOnDisk } from "../values.ts";
import type { TokenOptions } from "./actions.ts";

export function addTokenCommands(program: Command): void {
  const token = program.command("token").description("Make, list and revoke the tokens in a file");
  const add = (name: "create" | "list" | "revoke", description: string): Command =>
    token
      .command(name)
      .description(description)
      .addOption(flag("--tokens <file>", "the file of tokens", pathOnDisk).makeOptionMandatory())
      .action(
        reporting(async (options: TokenOptions) => {
          await (await import("./actions.ts"))[name](options);
        }),
      );

  add("create", "Add a token, and print its secret")
    .requiredOption("--name <name>", "shown in history as the writer of its records")
    .requiredOption("--access <right>", "read, write or admin", oneOf(["read", "write", "admin"]))
    .option("--prefix <prefix>", "reach only these keys, by whole segments (repeatable)", another)
    .option("--principal <name>", "reach only this principal's tasks, events and calls (repeatable)", another);
  add("list", "Show the tokens, without their secrets").option("--json", "print JSON");
  add("revoke", "Remove a token").requiredOption("--name <name>", "the token's name");
}
