import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { until } from "../servers/process.ts";
import { deploy, KAFKA, scratch } from "../support/deployment.ts";
import { ERASING, filesOf } from "../support/disks.ts";
import { type Http, range } from "../support/http.ts";
import { joinInProcess, openInProcess } from "../support/in-process.ts";
import { formOf, layeredRecordsIn } from "../support/layers.ts";

/** Either API may be the one that runs the rule. */
const RETENTION = { retainHistory: [{ kind: "note", ageMs: 1000 }] };

const newSecret = () => randomBytes(16).toString("hex");
/** A delta may copy a secret's first or last characters from the one before it, where they happen to be the same. */
const secretsIn = (bytes: Buffer, versions) =>
  versions.map(({ secret }) => secret).filter((secret) => bytes.includes(secret.slice(8, -8)));

/** A key that grows by patches. Each version holds a secret that no other does. */
class Diary {
  readonly versions = [];
  #notes: string[] = [];

  constructor(
    private readonly http: Http,
    readonly key: string,
    private readonly noteBytes: number,
  ) {}

  async write(): Promise<void> {
    const [secret, note] = [newSecret(), newSecret().repeat(this.noteBytes).slice(0, this.noteBytes)];
    const patch = [
      { op: "replace", path: "/secret", value: secret },
      { op: "add", path: "/state/-", value: note },
      ...(this.#notes.length >= 16 ? [{ op: "move", from: "/state/0", path: "/dropped" }] : []),
    ];
    const { key } = this;
    const answer = await this.http.call("state.patch", { key, patch, initial: { secret: "", state: [] } });
    const { seq, revision } = answer.body;
    expect(answer.status, answer.text).toBe(200);
    const notes = seq === 1 ? [note] : [...this.#notes, note];
    const dropped = patch.length > 2 ? notes.shift() : undefined;
    this.#notes = notes;
    this.versions.push({ secret, seq, revision, text: JSON.stringify({ secret, state: notes, dropped }) });
  }

  /** The versions that the history has, each of which must read whole unless it has just been purged. */
  async read(http: Http) {
    const listed = (await http.pages("state.history", { key: this.key })).flatMap(({ versions }) => versions);
    const kept = this.versions.filter(({ revision }) => listed.some((one) => one.revision === revision));
    const reads = kept.map(async (version) => {
      const { status, text } = await http.call("state.get", { key: this.key, revision: version.revision });
      if (status === 404) return [];
      expect(text).toBe(version.text);
      return [version];
    });
    return (await Promise.all(reads)).flat();
  }
}

/** Each gives a client, a process whose memory can be searched, and the same store from a cold start. */
const STORES = {
  async embedded() {
    const folder = scratch("data");
    let own = await openInProcess(folder, 1, { eraseWithin: 2000, ...RETENTION });
    onTestFinished(() => own.close());
    const restart = async () => {
      await own.close();
      own = await openInProcess(folder);
      return own.http;
    };
    return { store: { folder }, http: own.http, own, restart };
  },
  async "Kafka and Redis, beside an API that only reads"() {
    const store = await deploy({ ...KAFKA, flags: [...ERASING, "--retain-history", "note=1s"] });
    const own = await joinInProcess(store, RETENTION);
    let closing: Promise<void>;
    const close = () => {
      closing ??= own.close();
      return closing;
    };
    onTestFinished(close);
    const restart = async () => {
      await close();
      await store.crash();
      return store.http;
    };
    return { store, http: store.http, own, restart };
  },
};

test.each(Object.keys(STORES))("what only a purged version held is in no layer, row or cache: %s", async (name) => {
  const { store, http, own, restart } = await STORES[name]();
  const cached = () => Buffer.concat(own.roles.backends.layers.all());
  const diariesAt = (folder: string) => [30, 3000].map((bytes) => new Diary(http, `${folder}/${bytes}`, bytes));
  const [pruned, raced, retained, credentials] = ["p/pruned/run", "p/raced/run", "p/a/note", "p/a/cred"].map(
    diariesAt,
  );
  const diaries = [...pruned, ...raced, ...retained, ...credentials];
  const writeEach = (some: Diary[]) => Promise.all(some.map((diary) => diary.write()));

  const task = { task_id: "t", state: "completed", updated_at: 1, document: { notes: "x".repeat(3000) } };
  const ofTask = range(6).map(() => ({ secret: newSecret() }));
  await http.ok("tasks.put", { task });
  for (const { secret } of ofTask) {
    await http.ok("tasks.patch", {
      task_id: "t",
      patch: [{ op: "add", path: "/secret", value: secret.repeat(20) }],
    });
    await own.http.ok("tasks.get", { task_id: "t" });
  }
  for (const _ of range(22)) {
    await writeEach([...pruned, ...credentials]);
    await own.http.stateOf(credentials[1].key);
  }

  // The search can fail: before the purges, it finds each secret.
  // A whole version clears the older ones that reached the cache before it, so each is read twice.
  for (const diary of [...pruned, ...pruned]) expect(await diary.read(own.http)).toEqual(diary.versions);
  const written = [...pruned.flatMap(({ versions }) => versions), ...ofTask];
  await vi.waitFor(
    async () => expect(secretsIn(await filesOf(store), written)).toHaveLength(written.length),
    30_000,
  );
  expect(secretsIn(cached(), [...pruned[1].versions, ...ofTask])).toHaveLength(22 + ofTask.length);

  expect(await http.ok("state.purge", { prefix: "p/pruned", keep_latest: true })).toEqual({ purged: 2 });
  expect(await http.ok("tasks.purge", { before: 2 })).toEqual({ purged: 1 });
  for (const _ of range(12)) await writeEach(pruned);

  /** Patches without a pause until a purge has left each diary a version that lay on one that it took. */
  const patchThrough = async (some: Diary[], purge: (diary: Diary) => Promise<unknown>) => {
    const race = async (diary: Diary) => {
      let isOver = false;
      const writing = (async () => {
        while (!isOver) await diary.write();
      })();
      const isCut = async () => {
        await purge(diary);
        return (await diary.read(own.http))[0]?.seq > 8;
      };
      await Promise.all([
        writing,
        until(`a purge cut ${diary.key}`, isCut, 100_000).finally(() => (isOver = true)),
      ]);
    };
    await Promise.all(some.map(race));
  };
  await Promise.all([
    patchThrough(retained, async () => {}),
    patchThrough(raced, async (diary) => {
      await until("the diary grew", () => diary.versions.at(-1)?.seq > 8);
      const acknowledged = [...diary.versions];
      await http.ok("state.purge", { prefix: diary.key });
      expect((await diary.read(http)).filter((version) => acknowledged.includes(version))).toEqual([]);
    }),
  ]);
  for (const diary of retained)
    await until("the history expired", async () => (await diary.read(http)).length === 1);

  const survivors = await Promise.all(diaries.map((diary) => diary.read(own.http)));
  for (const [at, { versions }] of diaries.entries())
    expect(survivors[at]).toEqual(versions.slice(-survivors[at].length));
  expect([...survivors.slice(0, 2), ...survivors.slice(4)].map(({ length }) => length)).toEqual([
    13, 13, 1, 1, 1, 1,
  ]);
  const kept = new Set(survivors.flat());
  const gone = [...diaries.flatMap(({ versions }) => versions).filter((version) => !kept.has(version)), ...ofTask];
  const isErased = async () => {
    const files = await filesOf(store);
    const text = Buffer.concat([files, cached()]).toString("latin1");
    const words = new Set(text.match(/[0-9a-f]{16,}/g));
    expect(secretsIn(Buffer.from([...words].join()), gone)).toEqual([]);
    expect(secretsIn(files, [...kept])).toHaveLength(kept.size);
    return layeredRecordsIn(files);
  };
  const left = await vi.waitFor(isErased, { timeout: 150_000, interval: 400 });
  const formsUnder = (prefix: string) => left.filter(({ key }) => key?.startsWith(prefix)).map(formOf);
  expect(formsUnder("p/pruned")).toContain("a rebased version");
  expect(formsUnder("p/a/cred").filter((form) => !form.includes("whole"))).toEqual([]);

  const cold = await restart();
  expect(await Promise.all(diaries.map((diary) => diary.read(cold)))).toEqual(survivors);
});

test("the search of the disks finds what compression and deltas hide from a plain one", async () => {
  const folder = scratch("data");
  const { http, close } = await openInProcess(folder);
  const [start, end, deflated] = range(3).map(newSecret);
  await http.put("split", 1, `${"x".repeat(300)}${start}`);
  await http.put("split", 2, `${"x".repeat(300)}${start}${end}`);
  await http.ok("state.patch", { key: "deflated", patch: [], initial: { state: deflated.repeat(100) } });
  await close();
  const found = (bytes: Buffer) => [start + end, deflated.repeat(2)].map((secret) => bytes.includes(secret));
  expect(found(readFileSync(join(folder, "log.mdb")))).toEqual([false, false]);
  expect(found(await filesOf({ folder }))).toEqual([true, true]);
});
