import { isDeepStrictEqual } from "node:util";
import { expect, vi } from "vitest";
import { openFeed } from "../feed.ts";
import type { Http } from "../http.ts";
import { byName, nameOf, plain, STREAMS, type Write } from "./journal.ts";
import { digestIn, mirrorOf } from "./mirror.ts";
import type { Model } from "./model.ts";
import { KEYS, PRINCIPALS, type Reach, reaches, TASKS } from "./names.ts";

const NAMES = { state: KEYS, tasks: TASKS, calls: PRINCIPALS };

const shown = ({ change, credential }: Write) => {
  const { state, ...rest } = change;
  return credential ? rest : change;
};

/** The watcher was told of exactly the losses that it reaches. */
function checkNotices(notices, losses, names: string[]): void {
  const told = notices.flatMap((notice) =>
    notice.victims.flatMap(({ type, digest, seqs = [undefined] }) => {
      const name = names.find((name) => digestIn(notice, name) === digest);
      return seqs.map((seq) => `${type} ${name} ${seq}`);
    }),
  );
  expect(told.sort(), "the victims").toEqual(losses.map(({ type, name, seq }) => `${type} ${name} ${seq}`).sort());
  const total = (field: string) => notices.reduce((sum, notice) => sum + notice[field], 0);
  expect({ count: total("count"), orphans: total("orphans") }).toEqual({
    count: losses.filter(({ counted }) => counted).length,
    orphans: losses.filter(({ type }) => type === "events").length,
  });
}

/** The watcher got each write once and in order, but for purged ones: any of those may have been left out. */
function checkChanges(changes, writes: Write[]): void {
  const unmatched = [...changes];
  const matches = (change, write: Write) =>
    isDeepStrictEqual(plain(change), shown(write)) &&
    change.revision === (write.revision ?? change.revision) &&
    change.time === (write.time ?? change.time);
  // From the end, because a purged write may equal a later one.
  const expected = writes.toReversed().filter((write) => {
    const at = unmatched.findLastIndex((change) => nameOf(change) === write.name);
    const arrived = at >= 0 && matches(unmatched[at], write);
    if (arrived) unmatched.splice(at, 1);
    return arrived || !write.purged;
  });
  expect(byName(changes.map(plain)), "the changes").toEqual(byName(expected.reverse().map(shown)));
  expect(unmatched, "changes with another revision or time").toEqual([]);
}

/**
 * Watches every stream from its start, with a client that has this reach. The function that it gives holds
 * all that has come by then to the model. A write that was purged before the watch began must not come.
 */
export async function watch({ journal }: Model, http: Http, reach?: Reach): Promise<() => Promise<void>> {
  const gone = new Set(journal.writes.filter(({ purged }) => purged));
  const feeds = await Promise.all(STREAMS.map((stream) => openFeed(http, `stream=${stream}&from=start`)));
  const checkStream = (stream: string, { changes }) => {
    const isWatched = (subject) => subject.stream === stream && reaches(reach, subject);
    const writes = journal.writes.filter((write) => isWatched(write) && !gone.has(write));
    checkChanges(
      changes.filter(({ type }) => type !== "purge"),
      writes,
    );
    checkNotices(
      changes.filter(({ type }) => type === "purge"),
      journal.losses.filter(isWatched),
      NAMES[stream],
    );
    expect(mirrorOf(changes.map(plain)), "the mirror").toEqual(mirrorOf(journal.live.filter(isWatched).map(shown)));
  };
  return async () => {
    for (const [at, stream] of STREAMS.entries())
      await vi.waitFor(() => checkStream(stream, feeds[at]), { timeout: 15_000, interval: 20 });
  };
}
