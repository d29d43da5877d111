import pg from "pg";

export interface Put {
  key: string;
  seq: number;
  envelope: string;
}

/** What a peer does for the state routes. A put says whether it won. */
export interface StateStore {
  put(put: Put): Promise<boolean>;
  get(key: string): Promise<string | undefined>;
}

const putting = (rows: string) => `
  with won as (
    insert into state ${rows}
    on conflict (key) do update set seq = excluded.seq, envelope = excluded.envelope where state.seq < excluded.seq
    returning key, seq, envelope)
  insert into history (key, seq, envelope) select * from won`;

/** Latest state and history in PostgreSQL, with a pool and prepared statements. */
export class StateTables implements StateStore {
  readonly pool: pg.Pool;

  constructor(url: string) {
    this.pool = new pg.Pool({ connectionString: url, max: 16, idleTimeoutMillis: 0 }).on("error", () => {});
  }

  async create(): Promise<void> {
    await this.pool.query(`
      create table state (key text primary key, seq bigint not null, envelope text not null) with (fillfactor = 70);
      create table history (key text, seq bigint, time timestamptz default now(), envelope text not null, primary key (key, seq))`);
  }

  async put({ key, seq, envelope }: Put): Promise<boolean> {
    const text = putting("values ($1, $2, $3)");
    return (await this.pool.query({ name: "put", text, values: [key, seq, envelope] })).rowCount === 1;
  }

  async get(key: string): Promise<string | undefined> {
    const text = "select envelope from state where key = $1";
    return (await this.pool.query({ name: "get", text, values: [key] })).rows[0]?.envelope;
  }

  /** One statement, and so one sync. The keys must differ. */
  async putAll(puts: Put[]): Promise<boolean[]> {
    const text = `${putting("select * from unnest($1::text[], $2::bigint[], $3::text[])")} returning key`;
    const values = ["key", "seq", "envelope"].map((column) => puts.map((put) => put[column]));
    const won = new Set((await this.pool.query({ name: "puts", text, values })).rows.map(({ key }) => key));
    return puts.map(({ key }) => won.has(key));
  }

  async getAll(keys: string[]): Promise<(string | undefined)[]> {
    const text = "select key, envelope from state where key = any($1)";
    const { rows } = await this.pool.query({ name: "gets", text, values: [keys] });
    const found = new Map(rows.map(({ key, envelope }) => [key, envelope]));
    return keys.map((key) => found.get(key));
  }
}

/** One statement in flight. What arrives meanwhile forms the next. */
function grouped<Item, Result>(all: (items: Item[]) => Promise<Result[]>): (item: Item) => Promise<Result> {
  let next: { items: Item[]; results: Promise<Result[]> } | undefined;
  let previous: Promise<unknown> = Promise.resolve();
  return async (item) => {
    if (!next) {
      const items: Item[] = [];
      const send = () => {
        next = undefined;
        return all(items);
      };
      next = { items, results: previous.then(() => new Promise(setImmediate)).then(send) };
      previous = next.results;
    }
    const at = next.items.push(item) - 1;
    return (await next.results)[at];
  };
}

export function withGroupCommit(tables: StateTables): StateStore {
  return { put: grouped((puts) => tables.putAll(puts)), get: grouped((keys) => tables.getAll(keys)) };
}
