import { Signal } from "@preact/signals";
import { parseEvents } from "@statekeel/client/event-stream";
import { useEffect, useRef, useState } from "preact/hooks";
import { ApiError, request } from "./api.ts";

export type Filter = { stream: "state" | "tasks" | "calls" } & Partial<
  Record<"prefix" | "task_id" | "principal", string>
>;

export interface FeedEvent {
  type: string;
  time: string;
  key?: string;
}

export const connected = new Signal(true);

/**
 * A browser opens six connections to a host for all of its windows. So only the window in use keeps its
 * streams open. The others poll, and go on from their cursors.
 */
const CONNECTED_MS = { focused: 10_000, other: 400 };
const RETRY_MS = 2000;
const THROTTLE_MS = 250;

async function* chunksOf({ body }: Response): AsyncGenerator<Uint8Array> {
  const reader = (body as ReadableStream<Uint8Array>).getReader();
  for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
}

/** `onEvent` gets nothing when it may have missed changes. */
async function follow(query: string, unmounted: AbortSignal, onEvent: (event?: FeedEvent) => void): Promise<void> {
  for (let cursor = ""; !unmounted.aborted; ) {
    if (document.hidden) {
      cursor = "";
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
      continue;
    }
    const isFocused = document.hasFocus();
    if (!isFocused) await new Promise((resolve) => setTimeout(resolve, CONNECTED_MS.other));
    const timeout = new AbortController();
    const signal = AbortSignal.any([unmounted, timeout.signal]);
    try {
      const response = await request(`watch?${query}`, {
        signal,
        headers: cursor ? { "last-event-id": cursor } : {},
      });
      connected.value = true;
      setTimeout(() => timeout.abort(), isFocused ? CONNECTED_MS.focused : CONNECTED_MS.other);
      for await (const { id, data } of parseEvents(chunksOf(response))) {
        if (data !== undefined || !cursor) onEvent(data === undefined ? undefined : JSON.parse(data));
        cursor = id;
      }
    } catch (error) {
      if (signal.aborted) continue;
      // The page's own queries say what the token may not see.
      if (error instanceof ApiError && (error.code === "forbidden" || error.code === "bad_request")) return;
    }
    cursor = "";
    connected.value = false;
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/** A number that rises when the feed tells of a change that is relevant. */
export function useFeed(filter: Filter, isRelevant: (event: FeedEvent) => boolean = () => true): number {
  const [version, setVersion] = useState(0);
  const latest = useRef(isRelevant);
  latest.current = isRelevant;
  const query = String(
    new URLSearchParams([...Object.entries(filter).filter(([, value]) => value), ["payloads", "false"]]),
  );

  useEffect(() => {
    const unmounted = new AbortController();
    let isDue = false;
    void follow(query, unmounted.signal, (event) => {
      if ((event && !latest.current(event)) || isDue) return;
      isDue = true;
      setTimeout(() => {
        isDue = false;
        setVersion((before) => before + 1);
      }, THROTTLE_MS);
    });
    return () => unmounted.abort();
  }, [query]);
  return version;
}
