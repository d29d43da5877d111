import { asStoreError, StoreError } from "./error.ts";

/** Ends within the timeout even if `work` ignores its signal, and fails only with a StoreError. */
export function withTimeout<T>(
  timeoutMs: number,
  action: string,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  return new Promise((resolve, reject) => {
    const controller = new AbortController();
    const timer = setTimeout(() => {
      reject(new StoreError("Io", `${action} took over ${timeoutMs} ms. Check the store, or raise store.timeout.`));
      controller.abort();
    }, timeoutMs);
    work(controller.signal)
      .then(resolve, (error) => reject(asStoreError(error, action)))
      .finally(() => clearTimeout(timer));
  });
}
