import { statusOf } from "@statekeel/cluster";
import { rebuildViews } from "@statekeel/projection";
import { type Output, Problem } from "@statekeel/schemas";
import type { Caller } from "../store/caller.ts";
import type { Store } from "../store/store.ts";

export function storeStatus({ backends }: Store): Promise<Output<"store.status">> {
  return statusOf(backends, backends.membership.members);
}

/** Each rebuild needs room in Redis for another view. */
const rebuilding = new WeakSet<Store>();

export async function rebuildStore(
  store: Store,
  _input: unknown,
  caller: Caller,
): Promise<Output<"store.rebuild">> {
  const { backends } = store;
  if (!backends.views.shadow) {
    throw new Problem(
      "bad_request",
      "An embedded store is rebuilt while stopped. Stop it, and run statekeel rebuild.",
    );
  }
  if (rebuilding.has(store)) throw new Problem("overloaded", "A rebuild is under way. Wait for it to end.");
  rebuilding.add(store);
  try {
    await rebuildViews(backends, () => {
      if (caller.hungUp) throw new Problem("unavailable", "The caller has gone.");
    });
  } finally {
    rebuilding.delete(store);
  }
  return { ok: true, views: BigInt(backends.log.partitions.length) };
}
