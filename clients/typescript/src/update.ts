import { setTimeout as sleep } from "node:timers/promises";
import { StatekeelError } from "./errors.ts";
import type { Integer } from "./json.ts";
import type { Methods } from "./methods.ts";
import type { CallOptions } from "./pending-call.ts";
import { backoffMs } from "./retry.ts";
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

function nextSeq(seq: unknown): Integer {
  if (typeof seq === "bigint" || seq === Number.MAX_SAFE_INTEGER) return BigInt(seq) + 1n;
  return typeof seq === "number" ? seq + 1 : 1;
}

export async function update<State>(
  methods: Methods<"state">,
  key: string,
  change: EnvelopeChange<State>,
  options: UpdateOptions & { timeoutMs: number },
): Promise<Updated<State>> {
  const deadline = performance.now() + options.timeoutMs;
  const remaining = (): CallOptions & { raw?: false } => ({
    ...options,
    timeoutMs: Math.max(1, Math.ceil(deadline - performance.now())),
  });

  const timedOut = (): Error =>
    new StatekeelError(
      "timeout",
      `The update was not stored: in ${options.timeoutMs} ms it was too slow, or other writers won.`,
    );

  for (let conflicts = 1; ; conflicts++) {
    const read = (await methods.get({ key }, remaining())) as Updated<State>;
    let seq = nextSeq(read.state?.seq);
    const next = await change(read.state);
    if (next === undefined) return read;

    for (;;) {
      if (performance.now() > deadline) throw timedOut();
      const state = { ...next, seq };
      const put = await methods.put({ key, seq, state, if_revision: read.revision }, remaining());
      if (put.ok) return { state, revision: put.revision };
      if (put.revision !== undefined) break;
      // The revision matched, so only the seq was too low: the envelope did not state it, or is a tombstone.
      seq = nextSeq(put.latest);
    }
    await sleep(backoffMs(conflicts, 2, 200));
    if (performance.now() > deadline) throw timedOut();
  }
}
