import { eventsIn } from "@statekeel/client/event-stream";
import { useEffect, useRef, useState } from "preact/hooks";
import { ApiError, request } from "./api.ts";
import { Shared } from "./signal.ts";

export type Filter = { stream: "state" | "tasks" | "calls" } & Partial<
  Record<"prefix" | "task_id" | "principal", string>
>;

export interface Notice {
  type: string;
  time: string;
  key?: string;
}

export const connected = new Shared(true);

/**
 * A browser opens six connections to a host for all of its windows. So only the window in use keeps its
 * streams open. The others look in now and then, and go on from their cursors.
 */
const TURN_MS = { focused: 10_000, other: 400 };
const RETRY_MS = 2000;
const GATHER_MS = 250;

async function* chunksOf({ body }: Response): AsyncGenerator<Uint8Array> {
  const reader = (body as ReadableStream<Uint8Array>).getReader();
  for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
}

/** `hear` gets nothing when it may have missed changes. */
async function follow(query: string, leaving: AbortSignal, hear: (notice?: Notice) => void): Promise<void> {
  for (let cursor = ""; !leaving.aborted; ) {
    if (document.hidden) {
      cursor = "";
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
      continue;
    }
    const isFocused = document.hasFocus();
    if (!isFocused) await new Promise((resolve) => setTimeout(resolve, TURN_MS.other));
    const turn = new AbortController();
    const signal = AbortSignal.any([leaving, turn.signal]);
    try {
      const response = await request(`watch?${query}`, {
        signal,
        headers: cursor ? { "last-event-id": cursor } : {},
      });
      connected.set(true);
      setTimeout(() => turn.abort(), isFocused ? TURN_MS.focused : TURN_MS.other);
      for await (const { id, data } of eventsIn(chunksOf(response))) {
        if (data !== undefined || !cursor) hear(data === undefined ? undefined : JSON.parse(data));
        cursor = id;
      }
    } catch (error) {
      if (signal.aborted) continue;
      // The page's own queries say what the token may not see.
      if (error instanceof ApiError && (error.code === "forbidden" || error.code === "bad_request")) return;
    }
    cursor = "";
    connected.set(false);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/** A number that rises when the feed tells of a change that `matters`. */
export function useFeed(filter: Filter, matters: (notice: Notice) => boolean = () => true): number {
  const [version, setVersion] = useState(0);
  const latest = useRef(matters);
  latest.current = matters;
  const query = String(
    new URLSearchParams([...Object.entries(filter).filter(([, value]) => value), ["payloads", "false"]]),
  );

  useEffect(() => {
    const leaving = new AbortController();
    let isDue = false;
    void follow(query, leaving.signal, (notice) => {
      if (notice && !latest.current(notice)) return;
      if (isDue) return;
      isDue = true;
      setTimeout(() => {
        isDue = false;
        setVersion((before) => before + 1);
      }, GATHER_MS);
    });
    return () => leaving.abort();
  }, [query]);
  return version;
}
