import { type Document, openDocument, type Revised, Reviser, recentDocuments } from "../documents/document.ts";
import { MissingPieceError, type Part, type Piece, type PieceWriter } from "../documents/overflow.ts";
import type { Members } from "../documents/tree.ts";
import { StatekeelError } from "../errors.ts";
import { stringifyJson } from "../json.ts";
import type { Statekeel } from "../statekeel.ts";
import type { Row, Stored, TaskDocument, Version } from "./layout.ts";

/** A task as the store gave it. */
export interface TaskRecord {
  row: Row;
  stored: Members;
  bytes: number;
}

/** The client reads a number such as 1e20 as a bigint, which the SDK could not send. */
function withoutBigints(document: unknown): [text: string, value: unknown] {
  try {
    return [JSON.stringify(document), document];
  } catch {
    const text = stringifyJson(document);
    return [text, JSON.parse(text)];
  }
}

export function parseRecord(record: object): TaskRecord {
  const { document, ...row } = record as Row & { document?: unknown };
  const [text, stored] = withoutBigints(document ?? {}) as [string, Members];
  const isKnown = (stored.v === 1 || stored.v === 2) && stored.event && stored.task;
  if (!isKnown && !(stored.v === 2 && typeof stored.piece === "string")) {
    throw new Error(
      `The task ${JSON.stringify(row.task_id)} is not in a layout that this StatekeelTaskStore knows. ` +
        'Upgrade @statekeel/client, or choose a "prefix" that nothing else writes to.',
    );
  }
  return { row, stored, bytes: Buffer.byteLength(text) };
}

/** Where a task stands: its latest version, if it has one, and the revision that the next write must name. */
export interface Standing {
  stored: Stored | null;
  revision: string;
}

/** Terminal, so that a purge takes the pieces of a first save that never finished. It is no state of the SDK's. */
const UNSAVED_STATE = "failed";

/** The parts that the attempts of one save have stored so far. */
export interface SaveProgress {
  parts: readonly Part[];
}

const holdsPiece = ({ stored }: TaskRecord): boolean => stored.piece !== undefined;

/**
 * Reads and writes tasks of any size. The pieces of a large one are versions of that task, so its token reaches them
 * and its purge takes them. The task is the newest of its versions that holds no piece.
 */
export class TaskRecords {
  readonly #recent = recentDocuments<Stored>();
  readonly #reviser = new Reviser({ v: 2 });

  constructor(private readonly client: Statekeel) {}

  async read(task_id: string): Promise<Standing> {
    const seen = this.#recent.get(task_id);
    const { task, revision, unchanged } = await this.client.tasks.get({ task_id, unless_revision: seen?.revision });
    if (unchanged) return { stored: seen as Stored, revision };
    const latest = task && parseRecord(task);
    const current = latest && (await this.#uncovered(latest, revision));
    const document = current && (await this.open(current, seen?.document));
    const stored = document && {
      row: current.row,
      tree: document.tree,
      document,
      revision,
      covered: current !== latest,
    };
    if (stored) this.#recent.set(task_id, stored);
    else this.#recent.delete(task_id);
    return { stored, revision };
  }

  /** The version that is the task, given one from a list. Null if the task has had no whole save yet. */
  async current(listed: TaskRecord): Promise<TaskRecord | null> {
    if (!holdsPiece(listed)) return listed;
    const { task, revision } = await this.client.tasks.get({ task_id: listed.row.task_id });
    return task && this.#uncovered(parseRecord(task), revision);
  }

  /** Null if the task has been purged meanwhile. */
  async open(
    { row: { task_id }, stored, bytes }: TaskRecord,
    like?: Document<TaskDocument>,
  ): Promise<Document<TaskDocument> | null> {
    const get = async ({ seq }: Piece): Promise<unknown> => (await this.#at(task_id, seq as number))?.stored.piece;
    try {
      return await openDocument(stored, bytes, like, { get });
    } catch (error) {
      if (!(error instanceof MissingPieceError)) throw error;
      if (!(await this.#at(task_id, 1))) return null;
      throw new Error(`A piece of the task ${JSON.stringify(task_id)} is missing or changed.`);
    }
  }

  /** Undefined if the task no longer stands as it did. Its pieces are stored all the same, so that other saves cannot starve it. */
  async write(
    { stored: previous, revision: first }: Standing,
    { row, tree }: Version,
    progress: SaveProgress,
  ): Promise<Stored | undefined> {
    const { tasks } = this.client;
    const { task_id } = row;
    /** Undefined once another write has come between. */
    let revision: string | undefined = first;
    const pieces: PieceWriter = {
      spare: progress.parts,
      async put(piece, sha256) {
        const document = { v: 2, piece };
        let answer =
          revision === ""
            ? await tasks.put({ task: { ...row, state: UNSAVED_STATE, document }, if_revision: "" })
            : await tasks.patch({ task_id, task: { document }, if_revision: revision });
        revision = answer.ok && revision !== undefined ? answer.revision : undefined;
        if (!answer.ok) answer = await tasks.patch({ task_id, task: { document } });
        return { sha256, seq: Number((answer as { seq: number }).seq) };
      },
    };
    const send = async ({ document, patch }: Revised<TaskDocument>): Promise<Stored | undefined> => {
      progress.parts = document.parts;
      if (revision === undefined) return undefined;
      const changed = Object.entries(row).filter(([name, value]) => value !== previous?.row[name as keyof Row]);
      const answer = await (previous && !previous.covered && revision === first
        ? tasks.patch({
            task_id,
            task: changed.length > 0 ? Object.fromEntries(changed) : undefined,
            patch,
            if_revision: revision,
          })
        : tasks.put({ task: { ...row, document: document.stored }, if_revision: revision }));
      return answer.ok ? { row, tree, document, revision: answer.revision, covered: false } : undefined;
    };
    try {
      const stored = await this.#reviser.write(previous?.document, tree, pieces, send);
      if (stored) this.#recent.set(task_id, stored);
      return stored;
    } catch (error) {
      // The task was purged among its pieces, which the next read shows.
      if (error instanceof StatekeelError && error.code === "absent") return undefined;
      throw error;
    }
  }

  async #uncovered(latest: TaskRecord, latestRevision: string): Promise<TaskRecord | null> {
    let [record, before_revision] = [latest, latestRevision];
    while (holdsPiece(record)) {
      const { task, revision } = await this.client.tasks.get({ task_id: record.row.task_id, before_revision });
      if (!task) return null;
      [record, before_revision] = [parseRecord(task), revision];
    }
    return record;
  }

  async #at(task_id: string, seq: number): Promise<TaskRecord | null> {
    const { task } = await this.client.tasks.get({ task_id, seq });
    return task && parseRecord(task);
  }
}
