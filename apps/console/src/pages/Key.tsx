import type { Outputs } from "@statekeel/client/operations";
import type { JSX } from "preact";
import { call, getText } from "../data/api.ts";
import { useFeed } from "../data/feed.ts";
import { useCall, useQuery } from "../data/query.ts";
import { type Fields, linkTo, submitTo } from "../data/route.ts";
import { Diff } from "../json/Diff.tsx";
import { Tree } from "../json/Tree.tsx";
import { Badge, Card, Field, Loaded, Note, Pager } from "../parts/layout.tsx";
import { Byline } from "../parts/text.tsx";
import { Breadcrumbs } from "./Breadcrumbs.tsx";

type History = Outputs["state.history"];

/** `revision` or `as_of` says which version is shown, and `against` which one it is compared with. */
type View = Fields & { key: string };

const PER_PAGE = 30;
/** Times are shown in seconds, and one that is typed in should find the version that shows it. */
const REST_OF_SECOND_MS = 999;

function Timeline({
  view,
  history,
  shown,
}: {
  view: View;
  history: History;
  shown: string | undefined;
}): JSX.Element {
  const { versions, cursor } = history;
  const { key, against } = view;
  if (versions.length === 0) return <Note>This key has no history. It was never stored, or it was purged.</Note>;
  return (
    <>
      <ol class="timeline tall">
        {versions.map(({ seq, revision, time, token, deleted, tombstone }) => (
          <li key={revision} class={revision === shown ? "chosen" : undefined}>
            <div class="spread">
              <span>
                <a
                  href={linkTo("state", { key, revision, cursor: view.cursor })}
                  aria-current={revision === shown || undefined}
                >
                  Seq {String(seq)}
                </a>{" "}
                {(deleted || tombstone) && <Badge tone="bad">{deleted ? "deleted" : "tombstone"}</Badge>}
              </span>
              {revision === against ? (
                <Badge tone="warn">compared</Badge>
              ) : (
                shown &&
                revision !== shown && (
                  <a
                    href={linkTo("state", { key, revision: shown, against: revision, cursor: view.cursor })}
                    aria-label={`Compare with seq ${seq}`}
                  >
                    Compare
                  </a>
                )
              )}
            </div>
            <Byline time={time} by={token} />
          </li>
        ))}
      </ol>
      <Pager
        newestFirst
        cursor={view.cursor}
        next={cursor}
        link={(cursor) => linkTo("state", { ...view, cursor })}
      />
    </>
  );
}

/** A revision ends in its offset, so of two from one store the longer, or else the higher, is the newer. */
const isNewer = (a: string, b: string): boolean => a.length > b.length || (a.length === b.length && a > b);

function absenceOf({ revision, as_of }: View): string {
  if (as_of) return "The key was absent at that time, or its version from then has been purged. Try a later time.";
  return revision
    ? "This version has no envelope: it is a delete or a tombstone, or it was purged."
    : "The key is absent now. Choose an earlier version, if there is one.";
}

export function Key({ view }: { view: View }): JSX.Element {
  const { key, revision, as_of, against, cursor } = view;
  const version = useFeed({ stream: "state", prefix: key }, (event) => event.key === key || event.type === "purge");
  const history = useCall("state.history", { key, limit: PER_PAGE, cursor }, version);
  const envelopes = useQuery(
    async (signal) => {
      if ((await call("state.history", { key, limit: 1 }, signal)).latest_only) return "secret";
      const read = (which: object): ReturnType<typeof getText> => getText("state.get", { key, ...which }, signal);
      const [own, other] = await Promise.all([
        read(as_of ? { as_of } : { revision }),
        against ? read({ revision: against }) : null,
      ]);
      return { own, other };
    },
    [key, revision, as_of, against],
    version,
  );
  const shown = revision ?? (envelopes.data === "secret" ? undefined : envelopes.data?.own?.revision);
  const seqOf = (which: string | undefined): string => {
    const seq = history.data?.versions.find((entry) => entry.revision === which)?.seq;
    return seq === undefined ? "another version" : `seq ${seq}`;
  };
  const isForward = isNewer(shown ?? "", against ?? "");
  const title = against
    ? `Changes from ${seqOf(isForward ? against : shown)} to ${seqOf(isForward ? shown : against)}`
    : "Envelope";
  const back = against ? (
    <a href={linkTo("state", { ...view, against: undefined })}>Show the envelope</a>
  ) : revision || as_of ? (
    <a href={linkTo("state", { key })}>Follow the latest</a>
  ) : (
    "Following the latest"
  );

  return (
    <>
      <Breadcrumbs path={key} />
      <div class="columns">
        <Card title={title} aside={back}>
          <Loaded query={envelopes}>
            {(data) => {
              if (data === "secret")
                return (
                  <Note tone="warn">
                    Keys of this kind hold credentials, so the console does not load them, and they keep no history.
                  </Note>
                );
              const [own, other] = [data.own?.text, data.other?.text];
              if (against && (own === undefined || other === undefined))
                return (
                  <Note>
                    One of the two has no envelope to compare: it is a delete or a tombstone, or it was purged.
                  </Note>
                );
              if (against) return <Diff before={isForward ? other : own} after={isForward ? own : other} />;
              return own === undefined ? <Note>{absenceOf(view)}</Note> : <Tree key={key} json={own} />;
            }}
          </Loaded>
        </Card>
        <Card title="Versions">
          <form
            key={as_of}
            onSubmit={submitTo("state", ({ time }) => ({
              key,
              as_of: time && new Date(Date.parse(`${time}Z`) + REST_OF_SECOND_MS).toISOString(),
            }))}
          >
            <Field
              label="View as of (UTC)"
              type="datetime-local"
              name="time"
              step="1"
              required
              defaultValue={as_of?.slice(0, 19)}
            />
            <button type="submit">View</button>
          </form>
          <Loaded query={history}>{(data) => <Timeline view={view} history={data} shown={shown} />}</Loaded>
        </Card>
      </div>
    </>
  );
}
