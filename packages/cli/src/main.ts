import { Command } from "commander";
import manifest from "../../../package.json" with { type: "json" };
import { addServeOptions } from "./options.ts";

/** Each command loads its code only when it runs, so that `--help` is quick. */
const program = new Command("statekeel")
  .description(manifest.description)
  .version(manifest.version)
  .showHelpAfterError("Add --help to see the usage.")
  .exitOverride((error) => process.exit(error.exitCode === 0 ? 0 : 2));

addServeOptions(program.command("serve").description("Run the store: embedded, or on Kafka and Redis")).action(
  async (_options, command: Command) => {
    const { serve } = await import("./serve/serve.ts");
    process.exit(await serve(command, manifest.version));
  },
);

await program.parseAsync();
