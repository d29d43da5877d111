import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { StatekeelError } from "./errors.ts";
import type { CallOptions } from "./exchange.ts";
import type { Integer } from "./json.ts";
import type { Methods } from "./methods.ts";
import { pauseMsAfter } from "./retry.ts";
import type { StateEnvelope } from "./types.ts";

/** Gets the envelope, or null for an absent key. Returns the next one, or undefined to leave it. It may run several times. */
export type EnvelopeChange<State> = (
  envelope: StateEnvelope<State> | null,
) => StateEnvelope<State> | undefined | Promise<StateEnvelope<State> | undefined>;

export type UpdateOptions = Pick<CallOptions, "signal" | "timeoutMs" | "traceparent">;

export interface Updated<State> {
  state: StateEnvelope<State> | null;
  revision: string;
}

function after(seq: unknown): Integer {
  if (typeof seq === "bigint" || seq === Number.MAX_SAFE_INTEGER) return BigInt(seq) + 1n;
  return typeof seq === "number" ? seq + 1 : 1;
}

/** After a lost answer: the revision of the write if it landed and has been replaced since, or nothing if it did not. */
async function revisionOfUpdate(
  methods: Methods<"state">,
  key: string,
  { seq, update_id }: StateEnvelope,
  base: string,
  timed: () => CallOptions,
): Promise<string | undefined> {
  for await (const { revision, ...version } of methods.history.all({ key, limit: 100 }, timed())) {
    if (revision === base) return undefined;
    if (version.seq === seq && (await methods.get({ key, revision }, timed())).state?.update_id === update_id)
      return revision;
  }
  throw new StatekeelError(
    "unavailable",
    "The update may or may not have been stored: its answer was lost, and the key has moved on.",
  );
}

export async function update<State>(
  methods: Methods<"state">,
  key: string,
  change: EnvelopeChange<State>,
  options: UpdateOptions & { timeoutMs: number },
): Promise<Updated<State>> {
  const deadline = performance.now() + options.timeoutMs;
  const timed = (): CallOptions & { raw?: false } => ({
    ...options,
    timeoutMs: Math.max(1, Math.ceil(deadline - performance.now())),
  });

  const late = (): Error =>
    new StatekeelError(
      "timeout",
      `The update was not stored: in ${options.timeoutMs} ms it was too slow, or other writers won.`,
    );

  for (let conflicts = 1; ; conflicts++) {
    const read = (await methods.get({ key }, timed())) as Updated<State>;
    let seq = after(read.state?.seq);
    const next = await change(read.state);
    if (next === undefined) return read;

    // Two updates that made the same bytes would count as one write and its retry.
    const update_id = randomUUID();
    for (let fits = false; !fits; ) {
      if (performance.now() > deadline) throw late();
      const state = { ...next, seq, update_id };
      let unsure = false;
      const onRetry = (): void => {
        unsure = true;
      };
      const put = await methods.put({ key, seq, state, if_revision: read.revision }, { ...timed(), onRetry });
      if (put.ok) return { state, revision: put.revision };
      // The revision held, so only the seq was too low: the envelope did not state it, or is a tombstone.
      fits = put.revision !== undefined;
      if (!fits) {
        seq = after(put.latest);
      } else if (unsure) {
        const revision = await revisionOfUpdate(methods, key, state, read.revision, timed);
        if (revision) return { state, revision };
      }
    }
    await sleep(pauseMsAfter(conflicts, 2, 200));
    if (performance.now() > deadline) throw late();
  }
}
