import { compileExtractor, type Extractor } from "../mapping/extract.ts";
import { INPUT_NAMES, type Operation } from "../mapping/inputs.ts";
import { compileJson, type Template } from "../mapping/template.ts";
import { Section } from "../section.ts";
import type { McpOperationSettings } from "../settings.ts";

const EXTRACTORS = ["ok", "conflict", "value", "keys", "absent"] as const;

export interface Tool extends Partial<Record<(typeof EXTRACTORS)[number], Extractor>> {
  place: string;
  name: string;
  args: Template;
}

const DEFAULTS: Record<Operation, McpOperationSettings> = {
  put: {
    tool: "state.put",
    args: '{"key": {key}, "seq": {seq}, "state": {envelope}}',
    ok: "result.structuredContent.ok",
    conflict: "result.structuredContent.latest",
  },
  get: { tool: "state.get", args: '{"key": {key}, "seq": {seq}}', value: "result.structuredContent.state" },
  list: { tool: "state.list", args: '{"prefix": {prefix}}' },
  delete: { tool: "state.delete" },
};

export async function compileTool(mcp: Section, operation: Operation): Promise<Tool> {
  const settings = mcp.fields[operation] ?? DEFAULTS[operation];
  const section = new Section(mcp.at(operation), settings, ["tool", "args", ...EXTRACTORS]);
  const tool: Tool = {
    place: section.place,
    name: section.required("tool"),
    args: await compileJson(section.text("args") ?? '{"key": {key}}', INPUT_NAMES, section.at("args")),
  };
  for (const name of EXTRACTORS) tool[name] = await compileExtractor(section, name, ["result"]);
  return tool;
}
