import { messageOf } from "@statekeel/base";
import { printable } from "./terminal.ts";

/** By the API's error code. 1 is for a "no", such as a broken chain, and 2 for any other failure. */
export const EXIT_CODES: Record<string, number> = {
  absent: 3,
  conflict: 4,
  fork: 4,
  purged: 4,
  unauthorized: 5,
  forbidden: 5,
  unavailable: 6,
  outcome_unknown: 6,
  overloaded: 6,
  timeout: 6,
  network: 6,
};

/** Wraps a command's action, so that a failure is one line and an exit code. The action may return a code of its own. */
export function reporting<Arguments extends unknown[]>(
  action: (...args: Arguments) => Promise<unknown>,
): (...args: Arguments) => Promise<void> {
  return async (...args) => {
    // As when the output goes to `head`.
    process.stdout.on("error", (error) => process.exit(error.code === "EPIPE" ? 0 : 2));
    try {
      const code = await action(...args);
      process.exitCode = typeof code === "number" ? code : 0;
    } catch (error) {
      process.stderr.write(`error: ${printable(messageOf(error))}\n`);
      process.exitCode = EXIT_CODES[(error as { code?: string }).code ?? ""] ?? 2;
    }
  };
}
