import type { Call, TaskEvent } from "@statekeel/client/operations";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { call } from "../data/api.ts";
import { useCall, useQuery } from "../data/query.ts";
import { linkTo } from "../data/route.ts";
import { BREAKS, type Entry, type Verdict, verifiedUpTo, withHoles } from "./holes.ts";
import { Loaded, Note, Pager } from "./layout.tsx";
import { count, counted } from "./text.tsx";

const SEQ_MAX = 2n ** 63n - 1n;
/** A link to a break shows a few of the records that follow it. */
const CONTEXT = 5n;

const PER_PAGE = { calls: 30, events: 50 };

function VerdictNote({ verdict, link }: { verdict: Verdict; link(from: string): string }): ComponentChildren {
  const { ok, purged, seq = 0, kind } = verdict;
  if (ok)
    return (
      <Note tone="good">
        The chain is sound: {counted(verdict.count, "record")} checked
        {purged ? `, and ${count(purged)} lawfully purged` : ""}.
      </Note>
    );
  return (
    <Note tone="bad">
      The chain breaks at <a href={link(String(BigInt(seq) + CONTEXT))}>seq {String(seq)}</a>:{" "}
      {kind && BREAKS[kind]}. Later records are not checked.
    </Note>
  );
}

interface ChainProps<Item> {
  /** Whose chain it is: a principal's calls, or a task's events. */
  subject: { principal: string } | { task_id: string };
  /** The highest seq to show, from a link. */
  from: string | undefined;
  version: number;
  empty: string;
  children(entries: Entry<Item>[]): ComponentChildren;
}

/** A chain's verdict, and a page of its records, newest first. */
export function Chain<Item extends Call | TaskEvent>({
  subject,
  from,
  version,
  empty,
  children,
}: ChainProps<Item>): ComponentChildren {
  const kind = "principal" in subject ? "calls" : "events";
  const link = (from?: string): string => linkTo(kind === "calls" ? "calls" : "tasks", { ...subject, from });
  const asked = /^\d{1,20}$/.test(from ?? "") ? BigInt(from as string) : undefined;
  const top = asked !== undefined && asked > SEQ_MAX ? SEQ_MAX : asked;
  const verdict = useCall(`${kind}.verify`, subject, version);
  // A page keeps the verdict from before it was read. By a later one, the records between them would look purged.
  const page = useQuery(
    async (signal) => {
      const list = await call(
        `${kind}.list`,
        { ...subject, order: "newest", from_seq: top, limit: PER_PAGE[kind] },
        signal,
      );
      return {
        before: verdict.data,
        items: ("calls" in list ? list.calls : list.events) as Item[],
        cursor: list.cursor,
      };
    },
    [subject, from],
    useMemo(() => ({}), [version, verdict.data]),
  );
  if (verdict.data?.ok && verifiedUpTo(verdict.data) === 0n && page.data?.items.length === 0)
    return <Note>{empty}</Note>;
  return (
    <Loaded query={page}>
      {({ items, cursor, before }) => (
        <>
          <Loaded query={verdict}>{(data) => <VerdictNote verdict={data} link={link} />}</Loaded>
          {children(withHoles(items, before, top, !cursor))}
          <Pager
            newestFirst
            cursor={from}
            next={cursor && String(BigInt(items.at(-1)?.seq ?? 1) - 1n)}
            link={link}
          />
        </>
      )}
    </Loaded>
  );
}
