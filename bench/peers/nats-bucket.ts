import { Kvm } from "@nats-io/kv";
import { connect } from "@nats-io/transport-node";
import type { StateStore } from "./state-tables.ts";

/** A key-value bucket with as much history as NATS allows. Revisions are remembered, which spares each put a read. */
export async function openBucket(url: string): Promise<StateStore> {
  const bucket = await new Kvm(await connect({ servers: url })).create("state", { history: 64 });
  const known = new Map<string, { seq: number; revision: number }>();
  return {
    async put({ key, seq, envelope }) {
      const before = known.get(key) ?? { seq: 0, revision: 0 };
      if (seq <= before.seq) return false;
      known.set(key, { seq, revision: await bucket.put(key, envelope, { previousSeq: before.revision }) });
      return true;
    },
    get: async (key) => (await bucket.get(key))?.string(),
  };
}
