import { Adapter, type Write } from "../adapter.ts";
import { withTimeout } from "../deadline.ts";
import { badMapping, StoreError } from "../error.ts";
import { HttpClient, type RemoteOptions } from "../http-client.ts";
import { asKeys, type Extractor, isTruthy } from "../mapping/extract.ts";
import { type Inputs, inputsOf, listInputsOf, OPERATIONS, type Operation } from "../mapping/inputs.ts";
import { compileHeaders } from "../secrets.ts";
import { Section } from "../section.ts";
import { defaultTimeout, type KeySeq, type PutOutcome, type Seq } from "../store.ts";
import { asCount, checkExtracted, getPath, tryJson } from "../values.ts";
import { McpConnection } from "./connection.ts";
import { compileTool, type Tool } from "./tools.ts";

function failed(tool: Tool): StoreError {
  return new StoreError("Io", `${tool.place}: the tool ${tool.name} did not succeed. See the server's log.`);
}

class McpStore extends Adapter {
  readonly kind = "mcp";

  constructor(
    options: RemoteOptions,
    private readonly tools: Map<Operation, Tool>,
    private readonly connection: McpConnection,
  ) {
    super(options);
  }

  async #call(operation: Operation, inputs: Inputs, signal: AbortSignal) {
    const tool = this.tools.get(operation);
    if (!tool) {
      const hint = `Check the token's access, or set store.mcp.${operation}.`;
      throw new StoreError("Unsupported", `The server offers no state.${operation} tool. ${hint}`);
    }
    const _meta = {
      "agent/idempotency_key": operation === "put" ? `${inputs.key}#${inputs.seq}` : inputs.key,
      "agent/instance": inputs.instance,
    };
    const params = { name: tool.name, arguments: { json: tool.args(inputs) }, _meta };
    const reply = await this.connection.request("tools/call", params, signal);
    const content: unknown[] = Array.isArray(reply.content) ? reply.content : [];
    const text = content
      .flatMap((part) => (getPath(part, "type") === "text" ? [getPath(part, "text")] : []))
      .join("\n");
    const structuredContent = reply.structuredContent ?? tryJson(text) ?? null;
    return { tool, result: { structuredContent, isError: reply.isError === true, text, content } };
  }

  protected async write({ key, seq, json }: Write, signal: AbortSignal): Promise<PutOutcome> {
    const { tool, result } = await this.#call("put", inputsOf(key, seq, json), signal);
    const extract = (extractor?: Extractor): unknown => {
      try {
        return extractor?.({ result });
      } catch (error) {
        // A tool error need not have the shape that the mapping expects.
        if (result.isError) return undefined;
        throw error;
      }
    };
    if (isTruthy(extract(tool.ok))) return { ok: true };
    const conflict = extract(tool.conflict);
    if (conflict != null && conflict !== false) return { ok: false, latest: asCount(conflict) };
    if (result.isError || tool.ok) throw failed(tool);
    return { ok: true };
  }

  protected async read(key: string, seq: Seq | undefined, signal: AbortSignal): Promise<unknown> {
    const { tool, result } = await this.#call("get", inputsOf(key, seq), signal);
    if (isTruthy(tool.absent?.({ result }))) return undefined;
    if (result.isError && !tool.absent) return this.#confirmAbsent(tool, key, seq, signal);
    if (result.isError) throw failed(tool);
    return tool.value ? checkExtracted(tool.value({ result }), result, "store.mcp.get") : result.structuredContent;
  }

  /** Servers report both absence and faults as tool errors, and a caller that is told "absent" starts afresh. */
  async #confirmAbsent(get: Tool, key: string, seq: Seq | undefined, signal: AbortSignal): Promise<undefined> {
    const unconfirmed = (reason: string): StoreError =>
      new StoreError(
        "Io",
        `${get.place}: the tool ${get.name} did not succeed, and ${reason}. See the server's log, or set ${get.place}.absent.`,
      );
    if (!this.tools.has("list")) throw unconfirmed("there is no list tool to confirm that the key is absent");
    const listed = (await this.scan(key, signal)).find((entry) => entry.key === key);
    if (!listed || (seq !== undefined && listed.seq !== undefined && listed.seq < seq)) return undefined;
    throw unconfirmed("the key is listed");
  }

  protected async scan(prefix: string, signal: AbortSignal): Promise<KeySeq[]> {
    const { tool, result } = await this.#call("list", listInputsOf(prefix), signal);
    if (result.isError) throw failed(tool);
    return asKeys(
      tool.keys ? tool.keys({ result }) : getPath(result.structuredContent, "keys"),
      `${tool.place}.keys`,
    );
  }

  protected async remove(key: string, signal: AbortSignal): Promise<void> {
    const { tool, result } = await this.#call("delete", inputsOf(key), signal);
    if (result.isError) throw failed(tool);
  }

  protected override release(): Promise<void> {
    return this.connection.close();
  }
}

function findServer(mcp: Section, servers: unknown): Section {
  const name = mcp.required("server");
  const found = Array.isArray(servers) ? servers.find((server) => getPath(server, "name") === name) : undefined;
  if (!found) throw mcp.bad("server", `mcp.servers has no ${JSON.stringify(name)}. Give open that list too.`);
  const server = new Section(`mcp.servers[${name}]`, found);
  const login = ["auth", "aauth"].find((setting) => server.fields[setting]);
  if (login) throw server.bad(login, "is not supported. Use oauth, or send a token in headers.");
  if (server.has("command") && server.has("endpoint")) throw server.bad("command", "cannot be set with endpoint.");
  return server;
}

async function listTools(connection: McpConnection, signal: AbortSignal): Promise<Set<unknown>> {
  const names = new Set<unknown>();
  let cursor: unknown;
  do {
    const page = await connection.request("tools/list", { cursor }, signal);
    for (const tool of Array.isArray(page.tools) ? page.tools : []) names.add(getPath(tool, "name"));
    cursor = page.nextCursor;
  } while (cursor != null && cursor !== "");
  return names;
}

export async function openMcp(settings: unknown, servers: unknown, options: RemoteOptions): Promise<Adapter> {
  const mcp = new Section("store.mcp", settings, ["server", ...OPERATIONS]);
  const tools = new Map<Operation, Tool>();
  for (const operation of OPERATIONS) tools.set(operation, await compileTool(mcp, operation));
  const server = findServer(mcp, servers);
  const { timeoutMs = defaultTimeout() } = options;
  const connection = new McpConnection(server, new HttpClient(await compileHeaders(server), options.ca), timeoutMs);
  try {
    const offered = await withTimeout(timeoutMs, `${server.place}: connecting`, (signal) =>
      listTools(connection, signal),
    );
    for (const [operation, { name, place }] of tools) {
      if (offered.has(name)) continue;
      // A server may hide the tools that a token cannot use.
      if (operation !== "get" && !mcp.has(operation)) tools.delete(operation);
      else throw badMapping(`${place}.tool`, `the server has no tool named ${JSON.stringify(name)}.`);
    }
  } catch (error) {
    await connection.close();
    throw error;
  }
  return new McpStore(options, tools, connection);
}
