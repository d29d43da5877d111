import type { WatchInput } from "@statekeel/client";
import { itemsOf } from "./clients/records.ts";
import { PURGEABLE } from "./clients/task-purger.ts";
import { FeedFollower } from "./feed-follower.ts";
import type { Contents, Told } from "./history.ts";
import { seeded } from "./random.ts";
import type { Secrets } from "./tokens.ts";

/** The operator watches the records' keys and calls, and the tenant all that its token lets it. */
export function startWatchers(urls: string[], { operator, tenant }: Secrets, seed: number) {
  const followers: FeedFollower[] = [];
  const follow = (token: string, filter: WatchInput, hear: (change) => void) =>
    followers.push(new FeedFollower(urls, token, filter, seeded(-seed * 100 - followers.length), hear));

  const fed: Contents = {};
  const feed = (subject: string, item?: string) => {
    if (item) fed[subject] = [...(fed[subject] ?? []), item];
  };
  follow(operator, { stream: "state", prefix: "k/" }, ({ key, state }) => feed(key, state?.state));
  follow(operator, { stream: "calls" }, ({ principal, call }) => feed(principal, call && itemsOf([call])[0]));

  const toldTenant: Told[] = [];
  for (const stream of ["state", "tasks", "calls"] as const)
    follow(tenant, { stream }, ({ type, key, task_id, principal, seq, event, call, salt, victims }) =>
      toldTenant.push({ type, name: key ?? task_id ?? principal, seq: seq ?? (event ?? call)?.seq, salt, victims }),
    );

  return {
    /** Reads on to the end, beside a newcomer that reads the purged tasks' feed from its start. */
    async finish() {
      const replayed: string[] = [];
      follow(operator, { stream: "tasks", principal: PURGEABLE }, ({ type, task_id, event }) => {
        if (type === "task" || event?.seq === 1) replayed.push(task_id);
      });
      await Promise.all(followers.map((follower) => follower.finish()));
      return { fed, toldTenant, replayed, watchFailures: followers.flatMap(({ failure }) => failure ?? []) };
    },
    stop(): void {
      for (const follower of followers) follower.stop();
    },
  };
}
