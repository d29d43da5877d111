import type { Command } from "commander";
import { addRemoteOptions } from "../remote/commands.ts";
import { reporting } from "../reporting.ts";
import { another, moment, oneOf, pathOnDisk } from "../values.ts";

function addCoverOptions(command: Command): Command {
  return addRemoteOptions(
    command
      .option("--prefix <prefix>", "only these keys, by whole segments (repeatable)", another)
      .option("--principal <name>", "only this principal's tasks, events and calls (repeatable)", another)
      .option("--credentials", "with --prefix, keep the keys that hold credentials"),
  );
}

export function addArchiveCommands(program: Command): void {
  addCoverOptions(
    program.command("export").description("Write a running store, with its history, to a file that proves itself"),
  )
    .argument("<file>", "NDJSON, or gzip if it ends in .gz; - for standard output")
    .option("--force", "replace the file if it exists")
    .action(reporting(async (file, options) => (await import("./export.ts")).exportStore(file, options)));

  addRemoteOptions(program.command("import").description("Restore an export into a running store, or resume that"))
    .argument("[file]", "an export, or - for standard input; with --from agentd, the folder of its file store")
    .option("--from <source>", "agentd", oneOf(["agentd"]))
    .option("--abandon", "end an unfinished import, and serve what it has stored")
    .action(reporting(async (file, options) => (await import("./import.ts")).runImport(file, options)));

  program
    .command("verify")
    .description("Check an export and its chains, offline")
    .argument("<file>", "an export, or - for standard input")
    .option("--against <file>", "an attestation: also check that none of its chains was cut short or rewritten")
    .option("--public-key <file>", "the key that must have signed the attestation")
    .action(reporting(async (file, options) => (await import("./verify.ts")).verifyFile(file, options)));

  program
    .command("keygen")
    .description("Make an Ed25519 key for attest")
    .argument("<file>", "for the private key; the public one goes in <file>.pub", pathOnDisk)
    .action(reporting(async (file) => (await import("./attest.ts")).keygen(file)));

  addRemoteOptions(program.command("attest").description("Sign the current head of every chain"))
    .argument("<file>", "where to write the attestation, or - for standard output")
    .requiredOption("--key <file>", "the private key, which never reaches the store")
    .option("--principal <name>", "only this principal's chains (repeatable)", another)
    .action(reporting(async (file, options) => (await import("./attest.ts")).attest(file, options)));

  addCoverOptions(
    program.command("replay").description("Make a local store that holds what a running one held at a moment"),
  )
    .requiredOption("--until <time>", "a date, an age such as 2h, or Unix seconds", moment)
    .requiredOption("--into <dir>", "a new folder", pathOnDisk)
    .action(reporting(async (options) => (await import("./replay.ts")).replay(options)));
}
