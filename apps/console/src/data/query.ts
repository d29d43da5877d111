import type { Inputs, OperationName, Outputs } from "@statekeel/client/operations";
import { useEffect, useRef, useState } from "preact/hooks";
import { type ApiError, call } from "./api.ts";

export interface Query<Data> {
  data?: Data;
  error?: ApiError;
  reload(): void;
}

const RELOAD_MS_MIN = 1000;
const RETRY_MS = 5000;
/** However often things change, a slow query keeps the store busy for at most a fifth of the time. */
const IDLE_RATIO = 4;

/** Loads whenever `subject` changes, and again when `version` does, showing the earlier answer meanwhile. */
export function useQuery<Data>(
  load: (signal: AbortSignal) => Promise<Data>,
  subject: unknown[],
  version: unknown = 0,
): Query<Data> {
  const name = JSON.stringify(subject);
  const [answer, setAnswer] = useState<{ name: string; data?: Data; error?: ApiError }>();
  const latest = useRef({ load, wake: (): void => {} });
  latest.current.load = load;

  useEffect(() => latest.current.wake(), [version]);
  useEffect(() => {
    const unmounted = new AbortController();
    void (async () => {
      while (!unmounted.signal.aborted) {
        const stale = new Promise<void>((resolve) => {
          latest.current.wake = resolve;
        });
        const start = performance.now();
        const next: { data?: Data; error?: ApiError } = await latest.current.load(unmounted.signal).then(
          (data) => ({ data }),
          (error) => ({ error }),
        );
        if (unmounted.signal.aborted) return;
        setAnswer({ name, ...next });
        if (next.error && next.error.code !== "forbidden" && next.error.code !== "bad_request")
          setTimeout(latest.current.wake, RETRY_MS);
        const idleMs = next.error ? 0 : Math.max(RELOAD_MS_MIN, IDLE_RATIO * (performance.now() - start));
        await Promise.all([stale, new Promise((resolve) => setTimeout(resolve, idleMs))]);
      }
    })();
    return () => unmounted.abort();
  }, [name]);

  return { ...(answer?.name === name && answer), reload: () => latest.current.wake() };
}

/** The answer of one operation. */
export function useCall<Name extends OperationName>(
  name: Name,
  input: Inputs[Name],
  version: unknown,
): Query<Outputs[Name]> {
  return useQuery((signal) => call(name, input, signal), [input], version);
}

/** The time, once in each period, while the page is in view. */
export function useNow(periodMs: number): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setNow(Date.now()), periodMs);
    return () => clearInterval(timer);
  }, [periodMs]);
  return now;
}
