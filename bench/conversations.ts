import { equal } from "node:assert/strict";
import { Statekeel } from "@statekeel/client";
import pg from "pg";
import type { Server } from "../test/servers/statekeel.ts";
import { passage } from "./manual.ts";
import { median, type Pace, timed } from "./measure.ts";
import { prose } from "./prose.ts";
import type { Rig } from "./rig.ts";
import { postgresTasks, statekeelTasks, streamAnswer } from "./users/a2a.ts";
import { CHAT, type Conversation, converse, DELTA_CHAT, IMAGE_CHAT, TOOL_CHAT } from "./users/graphs.ts";
import { postgresSaver, statekeelSaver } from "./users/langgraph.ts";

/** What values that grow cost, in time and in bytes. */

const size = (bytes: number): string =>
  bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} KB` : `${(bytes / 1e6).toFixed(2)} MB`;

async function logBytes(store: Server): Promise<number> {
  const keel = new Statekeel({ url: store.url });
  const { partitions } = await keel.store.status().finally(() => keel.close());
  return partitions.reduce((sum, { log_bytes }) => sum + Number(log_bytes), 0);
}

/** Redis's own account of every view, row by row. */
async function viewBytes({ redis }: Rig): Promise<number> {
  const keys = ((await redis.call("keys", "*")) as string[]).filter((key) => /:(rows|index)$/.test(key));
  const sizes = await Promise.all(keys.map((key) => redis.call("memory", "usage", key, "samples", "0")));
  return sizes.reduce((sum: number, bytes) => sum + Number(bytes), 0);
}

/** Its tables and indexes. The write-ahead log comes on top. */
async function postgresBytes({ postgres }: Rig): Promise<number> {
  const pool = new pg.Pool({ connectionString: postgres.url });
  const { rows } = await pool.query("select sum(pg_database_size(oid)) from pg_database").finally(() => pool.end());
  return Number(rows[0].sum);
}

interface Work<Adapter> {
  /** How many conversations run at once, and the bytes of text in each. */
  count: number;
  bytes: number;
  /** Each worker has an adapter of its own. */
  workers: number;
  open: [ours: (url: string) => Promise<Adapter>, theirs: (url: string) => Promise<Adapter>];
  /** Runs one conversation, shortened to this fraction. It gives the check that it reads back. */
  run(adapters: Adapter[], fraction: number): Promise<(reader: Adapter) => Promise<void>>;
}

/** Medians of rounds in which the two take turns to go first. */
function beside<Adapter>({ count, bytes, workers, open, run }: Work<Adapter>) {
  return async (rig: Rig, { rounds }: Pace): Promise<string> => {
    const store = await rig.newStore();
    const side = async (opener: (url: string) => Promise<Adapter>, url: string, stored: () => Promise<number>) => {
      const adapters: Adapter[] = [];
      while (adapters.length < workers) adapters.push(await opener(url));
      return { adapters, stored, ms: [] as number[], bytes: [] as number[], redis: [] as number[] };
    };
    const ours = await side(open[0], store.url, () => logBytes(store));
    const theirs = await side(open[1], rig.postgres.url, () => postgresBytes(rig));
    // A new broker, like a new Node process, is slow until its JIT has seen each kind of request many times.
    for (const [one, seconds] of [
      [ours, 12],
      [theirs, 4],
    ] as const) {
      for (const end = performance.now() + seconds * 1000; performance.now() < end; )
        await Promise.all(Array.from({ length: Math.max(count, 8) }, () => run(one.adapters, 0.15)));
    }
    for (let round = 0; round < rounds; round++) {
      for (const one of round % 2 ? [ours, theirs] : [theirs, ours]) {
        const [stored, views] = [await one.stored(), await viewBytes(rig)];
        let checks: Awaited<ReturnType<typeof run>>[] = [];
        const ms = await timed(async () => {
          checks = await Promise.all(Array.from({ length: count }, () => run(one.adapters, 1)));
        });
        const reader = one === ours ? await open[0](store.url) : one.adapters[0];
        for (const check of checks) await check(reader);
        one.ms.push(ms);
        one.bytes.push((await one.stored()) - stored);
        one.redis.push((await viewBytes(rig)) - views);
      }
    }
    await store.stop();
    const [we, they] = [ours, theirs].map((one) => ({ seconds: median(one.ms) / 1000, bytes: median(one.bytes) }));
    const stored = (one: typeof we): string =>
      `${size(one.bytes)} (${(one.bytes / (count * bytes)).toFixed(1)}x the text)`;
    return (
      `${we.seconds.toFixed(2)} s, **${(they.seconds / we.seconds).toFixed(2)}x** PostgreSQL (${they.seconds.toFixed(2)} s); ` +
      `log ${stored(we)}, and PostgreSQL ${stored(they)}; Redis ${size(median(ours.redis) / count)} each`
    );
  };
}

const threads = (conversation: Conversation, count: number, turns: number, workers = 1) =>
  beside({
    count,
    bytes: turns * conversation.bytes,
    workers,
    open: [statekeelSaver, postgresSaver],
    run: (savers, fraction) => converse(conversation, savers, Math.ceil(turns * fraction)),
  });

const streams = (count: number) =>
  beside({
    count,
    bytes: 20_000,
    workers: 1,
    open: [statekeelTasks, postgresTasks],
    run: ([store], fraction) => streamAnswer(store, 1000 * fraction),
  });

export const CONVERSATION_STUDIES: Record<string, (rig: Rig, pace: Pace) => Promise<string>> = {
  "conversation of 200 turns": threads(CHAT, 1, 200),
  "conversation of 200 turns on four workers": threads(CHAT, 1, 200, 4),
  "conversations: 32 of 30 turns": threads(CHAT, 32, 30),
  "conversations: 100 of 10 turns": threads(CHAT, 100, 10),
  "conversation of 50 turns with tools and a subgraph": threads(TOOL_CHAT, 1, 50),
  "conversation of 200 turns on a DeltaChannel": threads(DELTA_CHAT, 1, 200),
  "conversation of 30 turns with images": threads(IMAGE_CHAT, 1, 30),
  "conversation by A2A, 1,000 chunks": streams(1),
  "conversations by A2A: 32 of 1,000 chunks": streams(32),

  async "versions of an idle manifest"(rig) {
    const store = await rig.newStore();
    const keel = new Statekeel({ url: store.url });
    const [versions, notes] = [5000, passage(850)];
    const before = await logBytes(store);
    for (let seq = 1; seq <= versions; seq++) {
      const ts = 1_787_000_000_000 + seq * 317;
      const manifest = {
        generation: 3,
        entities: notes,
        breakers: {},
        updated: ts,
        lifecycle: { phase: "idle", ticks: seq },
      };
      const state = { id: "agent", instance: "worker-1", kind: "manifest", seq, state: manifest, ts };
      equal((await keel.state.put({ key: "agentd/worker-1/manifest/agent", seq, state })).ok, true);
    }
    const bytes = ((await logBytes(store)) - before) / versions;
    await keel.close().then(() => store.stop());
    return `${Math.round(bytes)} bytes of log each`;
  },

  async "versions of a 1 MiB value, read cold"(rig) {
    const store = await rig.newStore();
    const keel = new Statekeel({ url: store.url });
    const [key, versions] = ["bench/large/value", 5000];
    const notes = Array.from({ length: 1024 }, () => prose(1020));
    const expected = new Map<number, string>();
    await keel.state.put({ key, seq: 1, state: { state: notes } });
    for (let seq = 2; seq <= versions; seq++) {
      const at = (seq * 389) % notes.length;
      notes[at] = prose(1020);
      await keel.state.patch({ key, patch: [{ op: "replace", path: `/state/${at}`, value: notes[at] }] });
      // 4,095 has the most layers.
      if (seq % 701 === 0 || seq === 4095) expected.set(seq, JSON.stringify({ state: notes }));
    }
    const log = await logBytes(store);
    const other = { key: "bench/other/value" };
    for (let seq = 1; seq <= 40; seq++)
      await keel.state.patch({
        ...other,
        initial: { state: [prose(9000)] },
        patch: [{ op: "add", path: "/state/-", value: seq }],
      });
    const coldGet = async (seq: number, text: string): Promise<number> => {
      // A new process has nothing of this key in memory. Another key opens its connections, and warms its code.
      await store.stop("SIGTERM").then(() => store.start());
      for (let warm = 0; warm < 200; warm++) await keel.state.get({ ...other, seq: 1 + (warm % 40) });
      const start = performance.now();
      const { state } = await keel.state.get({ key, seq }, { raw: true });
      const ms = performance.now() - start;
      equal(state?.text === text, true);
      return ms;
    };
    const times: number[] = [];
    for (const [seq, text] of expected)
      times.push(median([await coldGet(seq, text), await coldGet(seq, text), await coldGet(seq, text)]));
    await keel.close().then(() => store.stop());
    return `${median(times).toFixed(1)} ms, and ${Math.max(...times).toFixed(1)} ms for the slowest version; log ${size(log)}`;
  },
};
