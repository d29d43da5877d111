import type { Policy, Retention } from "@statekeel/api";
import { Refusal } from "@statekeel/base";
import { CREDENTIAL_KIND, ENVELOPE_BYTES_DEFAULT } from "@statekeel/schemas";
import type { ServeOptions } from "../options.ts";

export interface RoleSettings {
  policy: Policy;
  retention: Retention;
  eraseWithinMs: number;
}

export function roleSettings(options: ServeOptions): RoleSettings {
  const history = options.retainHistory ?? [];
  if (new Set(history.map(({ kind }) => kind)).size < history.length) {
    throw new Refusal("--retain-history has two rules for the same keys. Keep one.");
  }
  return {
    policy: {
      envelopeBytesMax: options.maxEnvelopeBytes ?? ENVELOPE_BYTES_DEFAULT,
      latestOnlyKinds: [...new Set([CREDENTIAL_KIND, ...(options.latestOnly ?? [])])],
    },
    retention: { history, tasksMs: options.retainTasks, callsMs: options.retainCalls },
    eraseWithinMs: options.eraseWithin,
  };
}
