import { messageOf } from "@statekeel/base";
import { Command } from "commander";
import manifest from "../../../package.json" with { type: "json" };
import { addArchiveCommands } from "./archive/commands.ts";
import { tuneCollector } from "./collector.ts";
import { addServeOptions, addStoreOptions } from "./options.ts";
import { addOperationCommands } from "./remote/commands.ts";
import { refuseRepeats } from "./repeats.ts";
import { reserveStdinForFlags } from "./standard-input.ts";
import { printable } from "./terminal.ts";
import { addTokenCommands } from "./tokens/commands.ts";
import { integerFrom } from "./values.ts";

/** Each command loads its code only when it runs, so that `--help` is quick. */
export function createProgram(): Command {
  const program = new Command("statekeel")
    .description(manifest.description)
    .version(manifest.version)
    .configureOutput({ outputError: (text, write) => write(text.split("\n").map(printable).join("\n")) })
    .showHelpAfterError("Add --help to see the usage.")
    .exitOverride((error) => process.exit(error.exitCode === 0 ? 0 : 2));

  addServeOptions(program.command("serve").description("Run the store: embedded, or on Kafka and Redis")).action(
    async (_options, command: Command) => {
      const { serve } = await import("./serve/serve.ts");
      process.exit(await serve(command, manifest.version));
    },
  );

  program
    .command("demo")
    .description("Run a temporary store with a simulated fleet, and print the console's address")
    .option("--port <port>", "the port to listen on (default: a free one)", integerFrom(0, 65_535))
    .action(async ({ port = 0 }) =>
      process.exit(await (await import("./demo/demo.ts")).demo(port, manifest.version)),
    );

  for (const [name, description] of [
    ["status", "Show each partition's owners, end, lag and bytes"],
    ["check", "Fold the log afresh, and report any difference from the live views"],
    ["rebuild", "Build fresh views beside the live ones, and switch over"],
  ] as const) {
    const command = program.command(name).description(description);
    if (name === "status") command.option("--json", "print JSON");
    addStoreOptions(command).action(async () => {
      const { runTool } = await import("./tools/run.ts");
      process.exitCode = await runTool(name, command);
      process.stdout.write("", () => process.exit());
    });
  }

  addTokenCommands(program);
  addOperationCommands(program);
  addArchiveCommands(program);
  refuseRepeats(program);

  program.hook("preAction", (_program, command) => {
    try {
      reserveStdinForFlags(command);
    } catch (error) {
      command.error(`error: ${messageOf(error)}`);
    }
  });

  // Changed flags keep Node from using the cached code of its own modules, so a single operation is left alone.
  program.hook("preAction", (_program, command) => {
    if (command.parent === program) tuneCollector();
  });

  return program;
}
