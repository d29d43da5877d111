import type { OperationGroup } from "@statekeel/client";
import { OPERATIONS, type OperationName } from "@statekeel/client/operations";
import type { Command } from "commander";
import { flag } from "../options.ts";
import { reporting } from "../reporting.ts";
import { oneOf } from "../values.ts";
import { argumentsOf, flagFor, flagsOf, helpFor, isFile } from "./fields.ts";

const GROUPS: Record<OperationGroup, string> = {
  state: "Read and write agents' checkpoints",
  tasks: "Read and write A2A tasks",
  events: "Read and write the events of tasks",
  calls: "Read and write the chains of tool calls",
  purges: "List the purges",
  store: "Ask a running store about itself",
};

export interface RemoteOptions {
  url: string;
  token?: string;
  tokenFile?: string;
  ca?: string;
  json?: boolean;
}

/** The flags that say where a running store is. */
export function addRemoteOptions(command: Command): Command {
  return command
    .addOption(flag("--url <url>", "the store's API").default("http://127.0.0.1:8080"))
    .addOption(flag("--token <secret>", "a token; prefer the variable or the file"))
    .addOption(flag("--token-file <file>", "a file that holds a token, or - for standard input"))
    .addOption(flag("--ca <file>", "trust these authorities (PEM) instead of the usual ones"));
}

function addOperation(group: Command, verb: string, name: OperationName): void {
  const { summary, fields } = OPERATIONS[name];
  const command = group.command(verb).description(summary);
  for (const field of argumentsOf(fields))
    command.argument(`[${isFile(field) ? "file" : field.name}]`, helpFor(field));
  for (const field of flagsOf(fields)) command.option(flagFor(field), helpFor(field));
  if (verb === "purge") command.option("--yes", "do not ask");
  addRemoteOptions(command.option("--json", "print JSON, as when the output is no terminal")).action(
    reporting(async () => (await import("./operate.ts")).operate(name, command.args, command.opts())),
  );
}

/** `statekeel state put` and the rest, from the table of operations. */
export function addOperationCommands(program: Command): void {
  const groups = new Map(
    Object.entries(GROUPS).map(([name, about]) => [name, program.command(name).description(about)]),
  );
  for (const name of Object.keys(OPERATIONS) as OperationName[]) {
    const [group = "", verb = ""] = name.split(".");
    addOperation(groups.get(group) as Command, verb, name);
  }
  const diff = (groups.get("state") as Command)
    .command("diff")
    .description("Show what changed between two versions of a key.")
    .argument("<key>")
    .argument("<from>", "a seq or a revision")
    .argument("[to]", "a seq or a revision (default: the latest)");
  addRemoteOptions(diff).action(reporting(async () => (await import("./diff.ts")).diff(diff.args, diff.opts())));

  const stream = oneOf(["state", "tasks", "calls"]);
  addRemoteOptions(program.command("watch").description("Follow changes as they happen"))
    .argument("[stream]", "state, tasks or calls (default: state)", stream)
    .option("--stream <stream>", "the same, as a flag", stream)
    .option("--prefix <text>", "for state: only keys that begin with this")
    .option("--task-id <text>", "for tasks: only this task")
    .option("--principal <text>", "for tasks and calls: only this principal")
    .option("--from <start|now>", "where to begin (default: now)", oneOf(["start", "now"]))
    .option("--cursor <cursor>", "go on after the change that had this cursor")
    .option("--json", "print JSON, as when the output is no terminal")
    .action(reporting(async (given, options) => (await import("./watch.ts")).watch(given, options)));
}
