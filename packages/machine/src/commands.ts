import type { LogRecord } from "@statekeel/schemas";
import { INHERITED_SALTS } from "./chains/inherited.ts";
import { type Decision, type LoadedRows, type Next, NOTHING_STORED, type Outcome } from "./core/decision.ts";
import type { ByType, CommandRules, NamedChain } from "./core/kind.ts";
import type { LayerPlace } from "./core/layer-place.ts";
import type { RowKey, Rows } from "./core/table.ts";
import { IMPORT_STEP, type ImportStep } from "./import-step.ts";
import { KIND_COMMANDS, type KindCommand } from "./kinds.ts";
import { CLOCK, CLOCK_HISTORY } from "./partition/clock.ts";
import { ERASURE } from "./partition/erasure.ts";
import { IMPORT } from "./partition/import-job.ts";
import { RETRIES } from "./partition/repeats.ts";
import { FORMAT, SALT } from "./partition/rows.ts";
import { decideAdoption, rowsToAdopt } from "./purges/adoption.ts";

/** What the API asks of a writer. Commands and outcomes are plain data, because both may cross the network. */
export type Command = KindCommand | ImportStep;

const COMMANDS: ByType<Command, "command"> = { ...KIND_COMMANDS, "import.step": IMPORT_STEP };
const rulesFor = (command: Command): CommandRules<Command> => COMMANDS[command.type] as CommandRules<Command>;

/** The rows of the partition as a whole, which are always loaded. */
export const PARTITION_ROWS: readonly RowKey[] = [
  FORMAT,
  IMPORT,
  ERASURE,
  RETRIES,
  SALT,
  INHERITED_SALTS,
  CLOCK,
  CLOCK_HISTORY,
];

export const bytesOf = (command: Command): number => rulesFor(command).bytes(command);
export const outcomeOf = (command: Command, records: readonly LogRecord[]): Outcome =>
  rulesFor(command).outcome(records);

/** The chain that a command names, if the partition has inherited any. */
function inheritableChain(command: Command, rows: LoadedRows): NamedChain | undefined {
  return rows.peek(INHERITED_SALTS) ? rulesFor(command).chain?.(command) : undefined;
}

/** The other rows that must be loaded before `decide`. Loading them may show that more are needed. */
export function rowsToDecide(command: Command, rows: LoadedRows): RowKey[] {
  const own = rulesFor(command).rowsToDecide(command, rows);
  const chain = inheritableChain(command, rows);
  return chain ? [...own, ...rowsToAdopt(chain, rows)] : own;
}

const NO_LAYERS: readonly LayerPlace[] = [];

/** The layers that should be loaded before `decide`, and after those rows. */
export function layersToDecide(command: Command, rows: Rows): readonly LayerPlace[] {
  return rulesFor(command).layersToDecide?.(command, rows) ?? NO_LAYERS;
}

/** The chain of calls that a command extends. Which rows a call needs depends on the calls decided before it. */
export function callChainOf(command: Command): string | undefined {
  const chain = rulesFor(command).chain?.(command);
  return chain?.of === "calls" ? chain.id : undefined;
}

/** Rows, the next offset and the time go in, and the records to append or an outcome come out. */
export function decide(command: Command, rows: Rows & LoadedRows, next: Next): Decision {
  const rules = rulesFor(command);
  const job = rows.get(IMPORT)?.job;
  if (job && rules.isLocked(command, job, rows)) return { kind: "importing" };
  const chain = inheritableChain(command, rows);
  // A chain that an import brought without its name must be adopted before it is extended.
  if (chain && command.type !== "chain.adopt" && decideAdoption(chain, rows) !== NOTHING_STORED)
    return { kind: "inherited" };
  return rules.decide(command, rows, next);
}
