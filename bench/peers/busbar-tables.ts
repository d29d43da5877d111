import type { FastifyInstance } from "fastify";
import type { Pool } from "pg";

const INTEGERS = ["artifact_cursor", "created_at", "updated_at", "seq", "ts", "pin_generation"];
const COLUMNS = {
  tasks:
    "task_id context_id principal direction state agent_id artifact_cursor push_callback created_at updated_at".split(
      " ",
    ),
  task_events: "task_id seq ts kind context_id principal agent_id state request_id prev_hash hash".split(" "),
  mcp_calls:
    "principal seq ts server tool outcome reason tool_digest pin_generation request_id prev_hash hash".split(" "),
};
const KEYS = { tasks: "task_id", task_events: "task_id, seq", mcp_calls: "principal, seq" };
type Table = keyof typeof COLUMNS;
type Fields = Record<string, unknown>;

/** Tables, keys and indexes shaped like those of busbar's PostgreSQL store, behind our routes. */
export async function serveBusbarTables(server: FastifyInstance, pool: Pool): Promise<void> {
  for (const [table, columns] of Object.entries(COLUMNS)) {
    const typed = columns.map((column) => `${column} ${INTEGERS.includes(column) ? "bigint" : "text"} not null`);
    await pool.query(`create table ${table} (${typed}, primary key (${KEYS[table as Table]}))`);
  }
  await pool.query(`
    create index on tasks (state, updated_at);
    create index on mcp_calls (ts);
    create function drop_events() returns trigger language plpgsql as
      $$ begin delete from task_events where task_id = old.task_id; return old; end $$;
    create trigger cascade after delete on tasks for each row execute function drop_events()`);

  const insert = (table: Table, upsert: boolean) => {
    const columns = COLUMNS[table];
    const conflict = upsert ? `update set ${columns.map((column) => `${column} = excluded.${column}`)}` : "nothing";
    const text = `insert into ${table} values (${columns.map((_, at) => `$${at + 1}`)}) on conflict (${KEYS[table]}) do ${conflict}`;
    return async (row: Fields) => {
      const { rowCount } = await pool.query({ name: table, text, values: columns.map((column) => row[column]) });
      if (rowCount !== 1) throw new Error("a fork");
      return { ok: true };
    };
  };
  const route = (name: string, handle: (body: Record<string, Fields>) => Promise<unknown>) =>
    server.post(`/v1/${name}`, (request) => handle(request.body as Record<string, Fields>));
  const select = async (table: Table, column: string, value: unknown) =>
    (await pool.query(`select * from ${table} where ${column} = $1 order by ${KEYS[table]}`, [value])).rows;

  const [putTask, putEvent, putCall] = [
    insert("tasks", true),
    insert("task_events", true),
    insert("mcp_calls", false),
  ];
  route("tasks.put", ({ task }) => putTask(task));
  route("events.append", ({ event }) => putEvent(event));
  route("calls.append", ({ call }) => putCall(call));
  route("tasks.get", async ({ task_id }) => (await select("tasks", "task_id", task_id))[0]);
  route("events.list", async ({ task_id }) => ({ events: await select("task_events", "task_id", task_id) }));
  route("calls.list", async ({ principal }) => ({ calls: await select("mcp_calls", "principal", principal) }));
  route("tasks.purge", async ({ before }) => {
    const terminal = ["completed", "failed", "canceled", "rejected"];
    return {
      purged: (await pool.query("delete from tasks where state = any($1) and updated_at < $2", [terminal, before]))
        .rowCount,
    };
  });
}
