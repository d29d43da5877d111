import { z } from "zod";
import { integer, ok } from "./fields.ts";
import type { Operation } from "./operation.ts";

const size = integer().nullable();

export const STORE_OPERATIONS = {
  "store.status": {
    summary: "Show each partition's owners, end, lag and bytes.",
    right: "read",
    needsGrant: { over: "store" },
    input: z.strictObject({}),
    output: z.object({
      store: z.string(),
      members: z
        .array(
          z.object({
            id: z.string(),
            address: z.string(),
            format: integer(),
            serving: z.boolean().describe("False for a process of another format than the store's."),
            roles: z.array(z.string()).readonly(),
          }),
        )
        .readonly(),
      partitions: z.array(
        z.object({
          partition: z.string(),
          writer: z.string().nullable(),
          projector: z.string().nullable(),
          end: size,
          lag: size,
          log_bytes: size,
          view_bytes: size,
        }),
      ),
    }),
  },
  "store.rebuild": {
    summary: "Build fresh views in Redis beside the live ones, and switch over.",
    right: "admin",
    needsGrant: { over: "store" },
    input: z.strictObject({}),
    output: z.object({ ok, views: integer() }),
  },
} as const satisfies Record<string, Operation>;
