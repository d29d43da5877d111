import { messageOf } from "@statekeel/base";
import { printable } from "./terminal.ts";

/** Wraps a command's action, so that a failure is one line and exit code 2. The action may return another code. */
export function reporting<Arguments extends unknown[]>(
  action: (...args: Arguments) => Promise<unknown>,
): (...args: Arguments) => Promise<void> {
  return async (...args) => {
    try {
      const code = await action(...args);
      process.exitCode = typeof code === "number" ? code : 0;
    } catch (error) {
      process.stderr.write(`error: ${printable(messageOf(error))}\n`);
      process.exitCode = 2;
    }
  };
}
