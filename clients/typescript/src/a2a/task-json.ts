import { type Message, type Part, Task } from "@a2a-js/sdk";
import { snapshot } from "../documents/tree.ts";
import type { Fields, TaskJson } from "./layout.ts";

/**
 * The SDK loads and saves the whole task for each chunk of an answer. Those chunks are parts with nothing but text, and
 * there may be thousands, so the ones at the start of an artifact go round the SDK's general conversion.
 */

const partsIn = (artifact: Fields | undefined): Fields[] => (artifact?.parts as Fields[] | undefined) ?? [];

const isChunk = ({ text, metadata, filename, mediaType }: Fields): boolean =>
  typeof text === "string" && metadata === undefined && filename === undefined && mediaType === undefined;

/** Not as literals: V8 sees those outlive a request, and then allocates all of them in its old generation, at twice the cost. */
function chunkOf(text: string): Part {
  const part = {} as Part;
  const content = {} as Part["content"] & { $case: "text" };
  content.$case = "text";
  content.value = text;
  part.content = content;
  part.metadata = undefined;
  part.filename = "";
  part.mediaType = "";
  return part;
}

function isSameChunk({ content, metadata, filename, mediaType }: Part, json: Fields): boolean {
  return (
    content?.$case === "text" &&
    content.value === json.text &&
    metadata === undefined &&
    filename === "" &&
    mediaType === "" &&
    isChunk(json)
  );
}

function detachMetadata(holder: Pick<Task, "metadata">): void {
  if (holder.metadata) holder.metadata = snapshot(holder.metadata) as Task["metadata"];
}

function detachParts(holder: Pick<Message, "metadata"> & { parts: Part[] }): void {
  detachMetadata(holder);
  for (const part of holder.parts) {
    if (part.metadata) detachMetadata(part);
    if (part.content?.$case === "data") part.content.value = snapshot(part.content.value);
  }
}

/** A task that is the caller's own. The SDK copies everything from the JSON but metadata and data parts. */
export function taskFromJson(json: TaskJson): Task {
  const chunks: Part[][] = [];
  const artifacts = json.artifacts?.map((artifact) => {
    const parts = partsIn(artifact);
    const other = parts.findIndex((part) => !isChunk(part));
    const count = other < 0 ? parts.length : other;
    chunks.push(parts.slice(0, count).map(({ text }) => chunkOf(text as string)));
    return { ...artifact, parts: parts.slice(count) };
  });
  const task = Task.fromJSON({ ...json, artifacts });
  detachMetadata(task);
  if (task.status?.message) detachParts(task.status.message);
  task.history.forEach(detachParts);
  task.artifacts.forEach(detachParts);
  // Copies, for the same reason: an old object, even a dead one, would keep all of its parts alive.
  const withChunks = task.artifacts.map((artifact, at) => ({
    ...artifact,
    parts: (chunks[at] as Part[]).concat(artifact.parts),
  }));
  return { ...task, artifacts: withChunks };
}

/** What `Task.toJSON` gives, as a tree that shares what is unchanged with `before`. */
export function taskToJson(task: Task, before: TaskJson | undefined): TaskJson {
  const kept: Fields[][] = [];
  const artifacts = task.artifacts?.map((artifact, at) => {
    const [parts, old] = [artifact.parts ?? [], partsIn(before?.artifacts?.[at])];
    let count = 0;
    // The last part stays, so that the SDK writes the list in its place.
    while (
      count < Math.min(parts.length - 1, old.length) &&
      isSameChunk(parts[count] as Part, old[count] as Fields)
    )
      count++;
    kept.push(old.slice(0, count));
    return { ...artifact, parts: parts.slice(count) };
  });
  const json = snapshot(Task.toJSON({ ...task, artifacts }), before) as TaskJson;
  const joined = json.artifacts?.map((artifact, at) =>
    kept[at]?.length ? { ...artifact, parts: kept[at].concat(partsIn(artifact)) } : artifact,
  );
  return joined ? { ...json, artifacts: joined } : json;
}
