// A peer behind our routes, in a process of its own: `server.ts pooled|grouped|nats URL PORT`.

import Fastify from "fastify";
import { serveBusbarTables } from "./busbar-tables.ts";
import { openBucket } from "./nats-bucket.ts";
import type { StateStore } from "./state-tables.ts";
import { StateTables, withGroupCommit } from "./state-tables.ts";

const [kind, url, port] = process.argv.slice(2);
const server = Fastify({ bodyLimit: 8 * 2 ** 20 });

async function openStore(): Promise<StateStore> {
  if (kind === "nats") return openBucket(url);
  const tables = new StateTables(url);
  if (kind === "grouped") return withGroupCommit(tables);
  await tables.create();
  await serveBusbarTables(server, tables.pool);
  return tables;
}

const store = await openStore();
server.post("/v1/state.put", async (request, reply) => {
  const { key, seq, state } = request.body as { key: string; seq: number; state: object };
  return (await store.put({ key, seq, envelope: JSON.stringify(state) }))
    ? { ok: true, seq }
    : reply.code(409).send({ ok: false });
});
server.post("/v1/state.get", async (request, reply) => {
  const envelope = await store.get((request.body as { key: string }).key);
  return envelope ? reply.type("application/json").send(envelope) : reply.code(404).send({});
});
await server.listen({ host: "127.0.0.1", port: Number(port), backlog: 4096 });
console.log("ready");
