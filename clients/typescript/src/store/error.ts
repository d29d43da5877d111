export type StoreErrorKind = "Io" | "Conflict" | "Mapping" | "Corrupt" | "Unsupported" | "TooLarge";

/** Its message never holds a secret, an envelope or a server's answer. */
export class StoreError extends Error {
  override readonly name = "StoreError";

  constructor(
    readonly kind: StoreErrorKind,
    message: string,
  ) {
    super(message);
  }
}

export function badMapping(place: string, problem: string): StoreError {
  return new StoreError("Mapping", `${place}: ${problem}`);
}

export function codeOf(error: unknown): string {
  const { code, name } = Object(error);
  return typeof code === "string" ? code : String(name);
}

/** Of a foreign error it keeps only the code, because the message may quote a request. */
export function asStoreError(error: unknown, action: string): StoreError {
  return error instanceof StoreError ? error : new StoreError("Io", `${action} failed: ${codeOf(error)}.`);
}
