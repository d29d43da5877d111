import { hash, randomUUID } from "node:crypto";
import type { Statekeel } from "./statekeel.ts";

export interface RecordingOptions {
  client: Statekeel;
  /** Whose chain the calls join. */
  principal: string;
  /** The default is the name that the MCP server gives itself. */
  server?: string;
}

/** What is needed of an MCP client. Every line of the SDK has it. */
export interface ToolCaller {
  callTool(params: { name: string }, ...rest: never[]): Promise<unknown>;
  getServerVersion?(): { name: string } | undefined;
}

type Method = (...args: unknown[]) => Promise<unknown>;

/**
 * Returns the MCP client, with each tool call recorded as `dispatched` before it is made, so that no crash
 * can leave one off the record. A call that then fails gets a second record. Arguments, results and error
 * messages are never stored.
 */
export function recordToolCalls<Client extends ToolCaller>(
  mcp: Client,
  { client, principal, server }: RecordingOptions,
): Client {
  const digests = new Map<string, string>();

  async function recorded(tool: string, call: () => Promise<unknown>): Promise<unknown> {
    const id = randomUUID();
    const record = (outcome: string, request_id: string, reason = ""): Promise<unknown> => {
      const source = { server: server ?? mcp.getServerVersion?.()?.name, tool, tool_digest: digests.get(tool) };
      return client.calls.record({
        call: { principal, ts: Math.floor(Date.now() / 1000), ...source, outcome, reason, request_id },
      });
    };
    // The tool has run, so its caller must hear what it said, whatever becomes of this record.
    const failed = (reason: string): Promise<unknown> =>
      record("failed", `${id}:failed`, reason).catch((error) =>
        process.emitWarning(`The failure of a tool call was not recorded: ${error.message}`),
      );

    await record("dispatched", id);
    try {
      const result = await call();
      if ((result as { isError?: boolean } | undefined)?.isError) await failed("tool_error");
      return result;
    } catch (error) {
      const code = String((error as { code?: unknown } | undefined)?.code ?? "");
      await failed(/^[\w-]{1,40}$/.test(code) ? `error ${code}` : "error");
      throw error;
    }
  }

  const wrappers: Record<
    PropertyKey,
    (call: () => Promise<unknown>, first: { name: string; method?: string; params: { name: string } }) => unknown
  > = {
    callTool: (call, { name }) => recorded(name, call),
    request: (call, { method, params }) => (method === "tools/call" ? recorded(params.name, call) : call()),
    async listTools(call) {
      const listed = (await call()) as { tools: { name: string }[] };
      for (const tool of listed.tools) digests.set(tool.name, hash("sha256", JSON.stringify(tool)));
      return listed;
    },
  };

  return new Proxy(mcp, {
    get(target, name) {
      const member = Reflect.get(target, name);
      if (typeof member !== "function" || name === "constructor") return member;
      const method = (member as Method).bind(target);
      const wrap = Object.hasOwn(wrappers, name) ? wrappers[name] : undefined;
      return wrap ? (...args: unknown[]) => wrap(() => method(...args), args[0] as never) : method;
    },
  });
}
