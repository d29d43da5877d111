import { messageOf } from "@statekeel/base";
import { Problem } from "@statekeel/schemas";
import type { Telemetry } from "@statekeel/telemetry";
import type { FastifyInstance } from "fastify";

/** Liveness never depends on Kafka or Redis: restarting this process would not mend them. */
export function serveHealth(
  server: FastifyInstance,
  telemetry: Telemetry,
  probe: (rollout: boolean) => Promise<void>,
): void {
  server.get("/healthz", async () => ({ ok: true }));
  server.get("/metrics", async (_request, reply) =>
    reply.type("text/plain; version=0.0.4").send(await telemetry.prometheusText()),
  );
  server.get("/readyz", async ({ query }) => {
    await probe("rollout" in (query as object)).catch((error) => {
      throw new Problem("unavailable", `Not ready: ${messageOf(error)}`);
    });
    return { ok: true };
  });
}
