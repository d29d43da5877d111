import { type Document, openDocument, type Revised, Reviser, recentDocuments } from "../documents/document.ts";
import { MissingPieceError, type Piece, type PieceWriter } from "../documents/overflow.ts";
import type { Members } from "../documents/tree.ts";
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
  if (!isKnown && !(stored.v === 2 && typeof stored.stands === "number")) {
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

class Overtaken {}

/**
 * Reads and writes tasks of any size. The pieces of a large one are versions of that task, so its token reaches them
 * and its purge takes them. Such a version names the one before it that still stands for the task.
 */
export class TaskRecords {
  readonly #recent = recentDocuments<Stored>();
  readonly #reviser = new Reviser({ v: 2 });

  constructor(private readonly client: Statekeel) {}

  async read(task_id: string): Promise<Standing> {
    const seen = this.#recent.get(task_id);
    const { task, revision, unchanged } = await this.client.tasks.get({ task_id, unless_revision: seen?.revision });
    if (unchanged) return { stored: seen as Stored, revision };
    const stored = task && (await this.open(parseRecord(task), revision, seen?.document));
    if (stored) this.#recent.set(task_id, stored);
    else this.#recent.delete(task_id);
    return { stored, revision };
  }

  /** The version that stands for a task, given its latest. */
  async current(record: TaskRecord): Promise<TaskRecord | null> {
    const stands = record.stored.stands as number | undefined;
    return stands === undefined ? record : stands > 0 ? this.#at(record.row.task_id, stands) : null;
  }

  /** Null if the task has had no whole save yet, or has been purged. */
  async open(record: TaskRecord, revision = "", like?: Document<TaskDocument>): Promise<Stored | null> {
    const { task_id } = record.row;
    const stands = record.stored.stands as number | undefined;
    const current = await this.current(record);
    if (!current) return null;
    const get = async ({ seq }: Piece): Promise<unknown> => (await this.#at(task_id, seq as number))?.stored.piece;
    try {
      const document = await openDocument(current.stored, current.bytes, like, { get });
      return { row: current.row, tree: document.tree, document, revision, stands };
    } catch (error) {
      if (!(error instanceof MissingPieceError)) throw error;
      if (!(await this.#at(task_id, 1))) return null;
      throw new Error(`A piece of the task ${JSON.stringify(task_id)} is missing or changed.`);
    }
  }

  /** Undefined if the task no longer stands as it did. */
  async write(
    { stored: previous, revision: first }: Standing,
    { row, tree }: Version,
  ): Promise<Stored | undefined> {
    const { tasks } = this.client;
    const { task_id } = row;
    let revision = first;
    let stands = previous ? previous.stands : 0;
    const landed = <Answer extends { ok: boolean; revision?: string }>(answer: Answer): Answer & { ok: true } => {
      if (!answer.ok) throw new Overtaken();
      revision = answer.revision as string;
      return answer as Answer & { ok: true };
    };
    const pieces: PieceWriter = {
      async put(piece, sha256) {
        // An empty patch is how a writer learns the seq of a version that it did not write.
        stands ??= Number(landed(await tasks.patch({ task_id, if_revision: revision })).seq);
        const fields = previous?.row ?? { ...row, state: UNSAVED_STATE };
        const document = { v: 2, at: (previous?.tree ?? tree).at, stands, piece };
        return {
          sha256,
          seq: Number(landed(await tasks.put({ task: { ...fields, document }, if_revision: revision })).seq),
        };
      },
    };
    const send = async ({ document, patch }: Revised<TaskDocument>): Promise<Stored> => {
      if (previous && stands === undefined) {
        const changed = Object.entries(row).filter(([name, value]) => value !== previous.row[name as keyof Row]);
        const task = changed.length > 0 ? Object.fromEntries(changed) : undefined;
        landed(await tasks.patch({ task_id, task, patch, if_revision: revision }));
      } else {
        landed(await tasks.put({ task: { ...row, document: document.stored }, if_revision: revision }));
      }
      return { row, tree, document, revision };
    };
    try {
      const stored = await this.#reviser.write(previous?.document, tree, pieces, send);
      this.#recent.set(task_id, stored);
      return stored;
    } catch (error) {
      if (error instanceof Overtaken) return undefined;
      throw error;
    }
  }

  async #at(task_id: string, seq: number): Promise<TaskRecord | null> {
    const { task } = await this.client.tasks.get({ task_id, seq });
    return task && parseRecord(task);
  }
}
