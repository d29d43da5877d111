// The peer: PostgreSQL behind the same routes, with a pool and prepared statements, keeping history as we do.
import Fastify from "fastify";
import pg from "pg";
import { serveBusbarTables } from "./busbar-tables.ts";

const [url, port] = process.argv.slice(2);
const pool = new pg.Pool({ connectionString: url, max: 16, idleTimeoutMillis: 0 });

await pool.query(`
  create table if not exists state (key text primary key, seq bigint not null, envelope text not null) with (fillfactor = 70);
  create table if not exists history (
    key text, seq bigint, time timestamptz default now(), envelope text not null, primary key (key, seq))`);

const PUT = `
  with won as (
    insert into state values ($1, $2, $3)
    on conflict (key) do update set seq = excluded.seq, envelope = excluded.envelope where state.seq < excluded.seq
    returning key, seq, envelope)
  insert into history (key, seq, envelope) select * from won`;

const server = Fastify({ bodyLimit: 8 * 2 ** 20 });

server.post("/v1/state.put", async (request, reply) => {
  const { key, seq, state } = request.body as { key: string; seq: number; state: object };
  const { rowCount } = await pool.query({ name: "put", text: PUT, values: [key, seq, JSON.stringify(state)] });
  return rowCount === 1 ? { ok: true, seq } : reply.code(409).send({ ok: false });
});

server.post("/v1/state.get", async (request, reply) => {
  const values = [(request.body as { key: string }).key];
  const { rows } = await pool.query({ name: "get", text: "select envelope from state where key = $1", values });
  return rows[0] ? reply.type("application/json").send(rows[0].envelope) : reply.code(404).send({});
});

await serveBusbarTables(server, pool);

await server.listen({ host: "127.0.0.1", port: Number(port), backlog: 4096 });
console.log("ready");
