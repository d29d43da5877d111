import { setTimeout as sleep } from "node:timers/promises";
import { StoreError } from "./error.ts";

const BACKOFF_STEP_MS = 50;

/** Tries again after an Io error and no other: 50 ms later, then 100 ms, and so on. */
export async function withRetry<T>(operation: () => T | Promise<T>, attempts = 3): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await operation();
    } catch (error) {
      if (!(error instanceof StoreError && error.kind === "Io" && attempt < attempts)) throw error;
      await sleep(BACKOFF_STEP_MS * attempt);
    }
  }
}
