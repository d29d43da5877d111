import type { Http } from "../../support/http.ts";
import type { Caller } from "../caller.ts";
import type { Contents, Patching, Repeat } from "../history.ts";
import type { Client } from "./client.ts";

/** Enough for a list to outgrow its row, and for a repeat to come after more than 16 other writes. */
const PATCHINGS_PER_GENERATION = 200;
const ROUNDS_BEFORE_REPEAT_MAX = 12;

const isTask = (list: string) => list.startsWith("list-");
const getOf = (list: string) =>
  isTask(list) ? (["tasks.get", { task_id: list }] as const) : (["state.get", { key: list }] as const);
const notesIn = (json): string[] => json.document ?? json.state ?? [];

/** What the clients that patch share. */
export class Lists {
  readonly patchings: Patching[] = [];
  readonly repeats: Repeat[] = [];
  /** Those that are known to be stored. */
  readonly tasks = new Set<string>();
  #notes = 0;

  newNote(length: number): string {
    return "".padEnd(length, `n${this.#notes++} `);
  }

  async read(http: Http): Promise<Contents> {
    const contents = {};
    for (const list of this.tasks) contents[list] = notesIn(await http.ok(...getOf(list)));
    for (const { keys } of await http.pages("state.list", { prefix: "list/", envelopes: true }))
      for (const { key, state } of keys) contents[key] = notesIn(state);
    return contents;
  }
}

/** Appends notes to lists that all of its kind share, in keys and tasks. It also reads them, and purges their history. */
export class Patcher implements Client {
  #owed: { rounds: number; repeat: () => Promise<void> } | undefined;

  constructor(
    private readonly caller: Caller,
    private readonly lists: Lists,
  ) {}

  async act(): Promise<void> {
    const { caller, lists } = this;
    const { random } = caller;
    if (this.#owed && this.#owed.rounds-- === 0) {
      await this.#owed.repeat();
      this.#owed = undefined;
    }
    const generation = Math.floor(lists.patchings.length / PATCHINGS_PER_GENERATION);
    const pruned = `list/${generation}/run/pruned`;
    const list = random.pick([pruned, pruned, `list/${generation}/run/kept`, `list-${generation}`]);
    if (isTask(list) && !lists.tasks.has(list)) {
      const task = { task_id: list, document: [] };
      if (await caller.post("tasks.put", { task, if_revision: "" })) lists.tasks.add(list);
    } else if (random.oneIn(5)) {
      await this.#read(list);
    } else {
      await this.#append(list);
      if (list === pruned && random.oneIn(4)) await caller.post("state.purge", { prefix: list, keep_latest: true });
    }
  }

  async #read(list: string): Promise<void> {
    const start = performance.now();
    const answer = await this.caller.post(...getOf(list));
    if (answer)
      this.lists.patchings.push({ list, start, end: performance.now(), outcome: "ok", saw: notesIn(answer.json) });
  }

  async #append(list: string): Promise<void> {
    const { caller, lists } = this;
    const { random } = caller;
    const note = lists.newNote(random.pick([70, 70, 70, 900]));
    const add = (path: string) => [{ op: "add", path, value: note }];
    const start = performance.now();
    const { outcome, answer, again } = await (isTask(list)
      ? caller.write("tasks.patch", { task_id: list, patch: add("/-") }, !random.oneIn(4))
      : caller.write(
          "state.patch",
          { key: list, patch: add("/state/-"), initial: { state: [] } },
          !random.oneIn(4),
        ));
    // A task's first version has no note.
    const place = answer && answer.json.seq - (isTask(list) ? 2 : 1);
    const end = answer ? performance.now() : Number.POSITIVE_INFINITY;
    lists.patchings.push({ list, start, end, outcome, note, place });
    if (!answer || !again || this.#owed) return;
    const repeat = async () => {
      const second = await again();
      if (second)
        lists.repeats.push({ write: `${list}: ${note.slice(0, 9)}`, first: answer.json, second: second.json });
    };
    this.#owed = { rounds: random.between(0, ROUNDS_BEFORE_REPEAT_MAX), repeat };
  }
}
