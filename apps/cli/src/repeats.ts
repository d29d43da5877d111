import type { Command } from "commander";
import { isRepeatable } from "./values.ts";

/**
 * Commander keeps the last value of a repeated flag, so a command would do part of what was asked and
 * report success. This makes that an error in `command` and all below it, so it comes after they are added.
 * A flag adds up instead if its parser is `another`, `several` or otherwise made with `repeatable`.
 */
export function refuseRepeats(command: Command): void {
  const given = new Map<string, string | boolean>();
  for (const option of command.options.filter(({ parseArg }) => !isRepeatable(parseArg))) {
    // A command is an emitter, though its type shows only `on`.
    (command as Command & NodeJS.EventEmitter).prependListener(`option:${option.name()}`, (text?: string) => {
      const [name, value] = [option.attributeName(), text ?? !option.negate];
      // The values are not shown, because they may be secrets.
      if ((given.get(name) ?? value) !== value)
        command.error(`error: ${option.long} is given twice, with different values. It takes only one.`);
      given.set(name, value);
    });
  }
  for (const below of command.commands) refuseRepeats(below);
}
