import { decodeRecord, encodeRecord } from "@statekeel/schemas";
import { decide, outcomeOf } from "../src/commands.ts";
import { SALT } from "../src/partition/rows.ts";
import { plainOf } from "../src/payloads/compression.ts";
import { fold, layerOf } from "../src/records.ts";

/** The rows that some records fold into. */
export function rowsOf(records = []) {
  const map = new Map([[SALT, { salt: "" }]]);
  const get = (key) => map.get(key) ?? null;
  const rows = { get, peek: get, set: (key, row) => (row ? map.set(key, row) : map.delete(key)), map };
  for (const record of records) fold(record, rows);
  return rows;
}

/** The layers of a log in which each record is at its offset. */
export const layersIn = (log) => ({
  peek: ({ offset }) => log[offset] && plainOf(layerOf(log[offset]).payload),
  peekAssembled: () => undefined,
});

/** A record as a reader of the log gets it. */
export const asStored = (record) => decodeRecord(Buffer.from(encodeRecord(record)));

/** A partition in memory: the rules and the fold, and nothing else. */
export function memoryPartition() {
  const rows = rowsOf();
  const log = [];
  const submit = (command) => {
    const header = { offset: log.length, epoch: 0, time: 0 };
    const decision = decide(command, rows, { ...header, layers: layersIn(log), work: { passed: 0, copied: 0 } });
    if (!Array.isArray(decision)) return decision;
    const records = decision.map((fact, index) => ({
      ...fact,
      header: { ...header, offset: log.length + index, token: "", command: "", last: true },
    }));
    for (const record of records) fold(record, rows);
    log.push(...records);
    return outcomeOf(command, records);
  };
  return { submit, log, rows };
}
