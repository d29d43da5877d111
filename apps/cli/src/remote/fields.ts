import type { Field } from "@statekeel/client/core";

/** How the fields of an operation appear on the command line. */

export function isFile({ type }: Field): boolean {
  return ["envelope", "document", "patch", "array", "object"].includes(type);
}

/** Required fields may be given in order, and so may a list's prefix. */
export function argumentsOf(fields: Field[]): Field[] {
  return fields.filter(({ required, name }) => required || name === "prefix");
}

/** Every field has a flag. Those of a task, an event or a call stand in for the record itself. */
export function flagsOf(fields: Field[]): Field[] {
  const own = ownFlagsOf(fields);
  return [
    ...fields.flatMap((field) => field.fields ?? []).filter(({ name }) => !own.some((one) => one.name === name)),
    ...own,
  ];
}

/** An event and a call have a `request_id` of their own, which takes that flag. */
export function ownFlagsOf(fields: Field[]): Field[] {
  const inner = fields.flatMap((field) => field.fields ?? []).map(({ name }) => name);
  return fields.filter((field) => !field.fields && (field.required || !inner.includes(field.name)));
}

export function optionNameOf({ name }: Field): string {
  return name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
}

export function flagFor(field: Field): string {
  const kinds: Record<string, string> = {
    boolean: "",
    integer: " <n>",
    seconds: " <time>",
    time: " <time>",
    string: " <text>",
  };
  // A switch that is on unless it is turned off.
  if (field.type === "boolean" && field.description?.startsWith("False")) return `--no-${field.name}`;
  return `--${field.name.replaceAll("_", "-")}${kinds[field.type] ?? " <file>"}`;
}

export function helpFor(field: Field): string {
  const { type, name, description = "" } = field;
  if (isFile(field)) return `the ${type === "envelope" ? type : name} as JSON, or - for standard input`;
  if (type === "boolean") return description.replace(/^False leaves/, "Leave");
  if (type !== "seconds" && type !== "time") return description;
  return `A date, an age such as 30d, or Unix seconds.${description.replace(/^Unix seconds[.,]/, "")}`;
}
