import { concatMap } from "@statekeel/base";
import type { LogRecord } from "@statekeel/schemas";
import { type Decision, type LoadedRows, type NewRecord, type Next, NOTHING_STORED } from "./core/decision.ts";
import type { CommandRules } from "./core/kind.ts";
import type { FreshPayload, LayerPlace, LoadedLayers } from "./core/layer-place.ts";
import type { MutableRows, RowKey, Rows } from "./core/table.ts";
import { KIND_COMMANDS, type KindCommand } from "./kinds.ts";
import { IMPORT } from "./partition/import-job.ts";
import { plainOf } from "./payloads/compression.ts";
import { fold, layerOf } from "./records.ts";

/** One line of an export, with the time and the token that it keeps. */
export interface Restored {
  line: number;
  time: number;
  token: string;
  write: KindCommand;
}

export interface ImportStep {
  type: "import.step";
  id: string;
  items: Restored[];
}

const rulesFor = (write: KindCommand): CommandRules<KindCommand> =>
  KIND_COMMANDS[write.type] as CommandRules<KindCommand>;
export const restoredBytes = ({ write }: Restored): number => rulesFor(write).bytes(write);

/** The lines and the note of how far they go are one append, so a step may be sent any number of times. */
function decideImportStep({ id, items }: ImportStep, loaded: Rows & LoadedRows, next: Next): Decision {
  const { offset, epoch } = next;
  const job = loaded.get(IMPORT)?.job;
  if (job?.id !== id || job.closing) return { kind: "importing" };
  const changed = new Map<RowKey, unknown>();
  // Earlier lines change which rows later ones need, so a first pass may only find those out.
  const missing: RowKey[] = [];
  const missed = (key: RowKey): null => {
    if (loaded.peek(key) === undefined) missing.push(key);
    return null;
  };
  const rows: MutableRows & LoadedRows = {
    peek: (key) => rows.get(key),
    get: <Row>(key: RowKey<Row>) =>
      changed.has(key) ? (changed.get(key) as Row | null) : (loaded.peek(key) ?? missed(key)),
    set: (key, row) => void changed.set(key, row),
  };

  const records: NewRecord[] = [];
  // A line may be a delta from an earlier line of this step. One whose base is not in memory is stored whole.
  const ownAt = (place: LayerPlace): FreshPayload | undefined =>
    place.offset < offset ? undefined : layerOf(records[place.offset - offset] as LogRecord)?.payload;
  const layers: LoadedLayers = {
    peek(place) {
      const own = ownAt(place);
      return own ? plainOf(own) : next.layers.peek(place);
    },
    peekAssembled: (place) => ownAt(place)?.assembled ?? next.layers.peekAssembled(place),
  };
  let { done } = job;
  for (const { line, time, token, write } of items) {
    if (line <= done) continue;
    done = line;
    const decision = rulesFor(write).decide(write, rows, { ...next, layers, offset: offset + records.length });
    if (!Array.isArray(decision)) {
      if (decision.kind === "stored" || decision.kind === "recorded") continue;
      return missing.length > 0 ? { kind: "load", keys: missing } : { kind: "clash", line };
    }
    for (const record of decision) {
      // A time that is still to come was given by a fast clock, and would drag this store's along.
      record.header = {
        offset: offset + records.length,
        time: Math.min(time, next.time),
        token,
        command: "",
        last: false,
        epoch,
      };
      fold(record as LogRecord, rows);
      records.push(record);
    }
  }
  if (missing.length > 0) return { kind: "load", keys: missing };
  return done === job.done ? NOTHING_STORED : [...records, { type: "Importing", job: { ...job, done } }];
}

export const IMPORT_STEP: CommandRules<ImportStep> = {
  rowsToDecide: ({ items }, rows) => concatMap(items, ({ write }) => rulesFor(write).rowsToDecide(write, rows)),
  decide: decideImportStep,
  outcome: () => NOTHING_STORED,
  bytes: ({ items }) => items.reduce((sum, item) => sum + restoredBytes(item), 0),
  layersToDecide: null,
  isLocked: () => false,
  chain: null,
};
