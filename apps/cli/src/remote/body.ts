import { readFileSync } from "node:fs";
import { STANDARD } from "@statekeel/archive/standard-stream";
import { messageOf } from "@statekeel/base";
import { type Field, parseJson, RawJson } from "@statekeel/client/core";
import { reserveStdin } from "../standard-input.ts";
import { moment } from "../values.ts";
import { argumentsOf, flagFor, isFile, optionNameOf, ownFlagsOf } from "./fields.ts";

type Given = Record<string, unknown>;

async function readJson(path: string): Promise<RawJson> {
  const source = path === STANDARD ? "Standard input" : path;
  try {
    return new RawJson(path === STANDARD ? Buffer.concat(await process.stdin.toArray()) : readFileSync(path));
  } catch (error) {
    throw new Error(`${source} cannot be read as JSON. ${messageOf(error)}`);
  }
}

async function convert(field: Field, text: string): Promise<unknown> {
  try {
    if (field.type === "seconds") return Math.floor(moment(text) / 1000);
    if (field.type === "time") return new Date(moment(text)).toISOString();
    if (field.type !== "integer") return isFile(field) ? readJson(text) : text;
    if (/^\d+$/.test(text)) return BigInt(text);
    throw new Error("It must be a whole number.");
  } catch (error) {
    throw new Error(`${field.name} is ${JSON.stringify(text)}. ${messageOf(error)}`);
  }
}

async function flagged(fields: Field[], options: Given): Promise<Given> {
  const body: Given = {};
  for (const field of fields) {
    const text = options[optionNameOf(field)];
    if (text !== undefined) body[field.name] = await convert(field, text as string);
  }
  return body;
}

/** A task, an event or a call: from a file, from flags, or from both, where flags win. */
async function recordOf(field: Field, path: string | undefined, options: Given): Promise<Given> {
  const fields = field.fields ?? [];
  const hasFlags = fields.some((one) => options[optionNameOf(one)] !== undefined);
  const source = path === undefined && hasFlags ? undefined : fileFor(field, path);
  const flags = await flagged(fields, options);
  const record = {
    ...(source !== undefined && (parseJson((await readJson(source)).text, true) as Given)),
    ...flags,
  };
  // Lists go by these times, and someone who types a record means now. But a hash covers the time as given.
  const clocks = fields.filter(({ name }) => (name === "ts" || name === "updated_at") && !record.hash);
  return { ...Object.fromEntries(clocks.map(({ name }) => [name, Math.floor(Date.now() / 1000)])), ...record };
}

/** The file that an argument names. Without one, it is what is piped in. */
function fileFor({ name }: Field, path: string | undefined): string {
  if (path !== undefined && path !== STANDARD) return path;
  reserveStdin(`the ${name}`);
  if (path === undefined && process.stdin.isTTY)
    throw new Error(`${name} is missing. Name a file, or pipe it in. Add --help to see the usage.`);
  return STANDARD;
}

/** The body of an operation, from its arguments and flags. */
export async function bodyFrom(fields: Field[], args: string[], options: Given): Promise<Given> {
  const body = await flagged(ownFlagsOf(fields), options);
  const rest = [...args];
  const asFlags = argumentsOf(fields).filter(({ name }) => name in body);
  if (args.length + asFlags.length > argumentsOf(fields).length) {
    const flags = asFlags.map((field) => flagFor(field).split(" ")[0]).join(" or ");
    throw new Error(`${flags} is also given as an argument. Keep one.`);
  }
  // The fields to change in a task, which unlike a whole one has no file and no defaults.
  for (const { name, fields: inner = [] } of fields.filter((field) => field.fields && !field.required))
    body[name] = await flagged(
      inner.filter((one) => !fields.some((own) => own.name === one.name)),
      options,
    );
  for (const field of argumentsOf(fields).filter(({ name }) => !(name in body))) {
    const text = rest.shift();
    if (field.fields) body[field.name] = await recordOf(field, text, options);
    else if (isFile(field)) body[field.name] = await convert(field, fileFor(field, text));
    else if (text !== undefined) body[field.name] = await convert(field, text);
    else if (field.required) throw new Error(`${field.name} is missing. Add --help to see the usage.`);
  }
  return body;
}
