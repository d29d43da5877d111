import { z } from "zod";
import {
  amount,
  chainPage,
  freeText,
  identifier,
  integer,
  label,
  nextCursor,
  ok,
  page,
  retry,
  seconds,
  verdict,
} from "./fields.ts";
import { type Operation, principalsIn } from "./operation.ts";

export const callFields = z
  .strictObject({
    principal: identifier,
    seq: integer(),
    ts: seconds,
    server: label,
    tool: label,
    outcome: label,
    reason: freeText,
    tool_digest: label,
    pin_generation: amount,
    request_id: label,
    prev_hash: label,
    hash: label,
  })
  .meta({ title: "Call" });

const call = callFields;
const onePrincipal = principalsIn((input: { principal: string }) => [input.principal]);
const itsCaller = principalsIn((input: { call: { principal: string } }) => [input.call.principal]);

export const CALL_OPERATIONS = {
  "calls.append": {
    summary: "Store a tool call at the seq that it names. A different call at that seq is a fork, and is refused.",
    right: "write",
    needsGrant: itsCaller,
    input: z.strictObject({ call, ...retry }),
    output: z.object({ ok }),
    refusals: ["fork", "purged"],
  },
  "calls.record": {
    summary: "Add a tool call to the end of its principal's chain. A repeated request_id returns the first record.",
    right: "write",
    needsGrant: itsCaller,
    input: z.strictObject({
      call: call
        .omit({ seq: true, prev_hash: true, hash: true })
        .extend({ ts: integer().optional().describe("Unix seconds. Without it, the store dates the call.") }),
      ...retry,
    }),
    output: call,
    refusals: ["conflict"],
  },
  "calls.list": {
    summary: "List a principal's tool calls by ascending seq.",
    right: "read",
    needsGrant: onePrincipal,
    input: z.strictObject({ principal: identifier, ...chainPage }),
    output: z.object({ calls: z.array(call), cursor: nextCursor }),
  },
  "calls.principals": {
    summary: "List the principals that have a tool call, in UTF-8 byte order.",
    right: "read",
    needsGrant: { over: "principals" },
    input: z.strictObject(page),
    output: z.object({ principals: z.array(z.string()), cursor: nextCursor }),
  },
  "calls.verify": {
    summary: "Check the hash chain of a principal's tool calls. A purge is not a break, and hides none.",
    right: "read",
    needsGrant: onePrincipal,
    input: z.strictObject({ principal: identifier }),
    output: verdict,
  },
} as const satisfies Record<string, Operation>;
