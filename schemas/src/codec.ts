import { present } from "@statekeel/base";
import CallMade from "../avro/CallMade.avsc";
import ChainRestarted from "../avro/ChainRestarted.avsc";
import ChainTrace from "../avro/ChainTrace.avsc";
import ClockSet from "../avro/ClockSet.avsc";
import EventVersion from "../avro/EventVersion.avsc";
import FormatRaised from "../avro/FormatRaised.avsc";
import Genesis from "../avro/Genesis.avsc";
import Header from "../avro/Header.avsc";
import Hole from "../avro/Hole.avsc";
import Importing from "../avro/Importing.avsc";
import Link from "../avro/Link.avsc";
import Payload from "../avro/Payload.avsc";
import Purged from "../avro/Purged.avsc";
import Rebased from "../avro/Rebased.avsc";
import Retried from "../avro/Retried.avsc";
import released from "../avro/released.json" with { type: "json" };
import Span from "../avro/Span.avsc";
import StateVersion from "../avro/StateVersion.avsc";
import Swept from "../avro/Swept.avsc";
import Task from "../avro/Task.avsc";
import TaskVersion from "../avro/TaskVersion.avsc";
import Term from "../avro/Term.avsc";
import Unchanged from "../avro/Unchanged.avsc";
import { type AvroType, avroCompiler, encodeAvro, singleObjectHeader } from "./avro.ts";
import type { LogRecord } from "./records.ts";

/** Compiles a schema that may use the types which records share. */
export const compileAvro = avroCompiler([Header, Span, Payload, Task, Hole, Link]);

export const RECORD_TYPES: Record<LogRecord["type"], AvroType> = {
  Genesis: compileAvro(Genesis),
  Term: compileAvro(Term),
  StateVersion: compileAvro(StateVersion),
  Rebased: compileAvro(Rebased),
  Unchanged: compileAvro(Unchanged),
  TaskVersion: compileAvro(TaskVersion),
  EventVersion: compileAvro(EventVersion),
  CallMade: compileAvro(CallMade),
  Purged: compileAvro(Purged),
  Swept: compileAvro(Swept),
  Importing: compileAvro(Importing),
  ClockSet: compileAvro(ClockSet),
  ChainRestarted: compileAvro(ChainRestarted),
  ChainTrace: compileAvro(ChainTrace),
  Retried: compileAvro(Retried),
  FormatRaised: compileAvro(FormatRaised),
};

const HEADER_BYTES = 10;

export interface Codec {
  encode(record: LogRecord): Buffer;
  /** Throws on anything but a whole record of a known schema. */
  decode(bytes: Buffer): LogRecord;
}

/**
 * Avro single-object encoding. It writes the `current` schemas, and reads those and every `stored`
 * one. It throws at once if a current schema cannot read its stored forerunner.
 */
export function createCodec(current: Record<string, AvroType>, stored: readonly { name: string }[]): Codec {
  const headers = new Map<string, Buffer>();
  const readers = new Map<string, (bytes: Buffer) => LogRecord>();

  const addReader = (name: string, written: AvroType): Buffer => {
    const type = current[name];
    if (!type) throw new Error(`stored ${name} records have no schema to read them`);
    const header = singleObjectHeader(written);
    const resolver = written.equals(type) ? undefined : type.createResolver(written);
    readers.set(header.toString("latin1"), (bytes) => {
      const { value, offset } = type.decode(bytes, HEADER_BYTES, resolver);
      if (offset !== bytes.length) throw new Error(`it is not one whole ${name} record`);
      value.type = name;
      return value;
    });
    return header;
  };
  for (const schema of stored) addReader(schema.name.replace("statekeel.", ""), avroCompiler([])(schema));
  for (const [name, type] of Object.entries(current)) headers.set(name, addReader(name, type));

  return {
    encode: (record) => encodeAvro(present(current[record.type], "a schema"), record, headers.get(record.type)),
    decode(bytes) {
      const read = readers.get(bytes.toString("latin1", 0, HEADER_BYTES));
      if (!read) throw new Error(`its schema (${bytes.toString("hex", 2, HEADER_BYTES)}) is unknown`);
      return read(bytes);
    },
  };
}

const codec = createCodec(RECORD_TYPES, released);

/** A task's id often begins with its principal, and each of its versions would hold that twice. */
export function encodeRecord(record: LogRecord): Buffer {
  if (record.type !== "TaskVersion" || !record.idOmitsPrincipal) return codec.encode(record);
  const { task } = record;
  return codec.encode({ ...record, task: { ...task, task_id: task.task_id.slice(task.principal.length) } });
}

/** Throws on anything but a whole record of a known schema. */
export function decodeRecord(bytes: Buffer): LogRecord {
  const record = codec.decode(bytes);
  if (record.type === "TaskVersion" && record.idOmitsPrincipal)
    record.task.task_id = record.task.principal + record.task.task_id;
  return record;
}
