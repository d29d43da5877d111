import type { Integer } from "@statekeel/client/json";
import type { Outputs } from "@statekeel/client/operations";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { useQuery } from "../data/query.ts";
import { BREAKS, type Entry, type Verdict, verifiedUpTo, withHoles } from "./holes.ts";
import { Loaded, Note, Pager } from "./layout.tsx";
import { count, counted } from "./text.tsx";

const SEQ_MAX = 2n ** 63n - 1n;
/** A link to a break shows a few of the records that follow it. */
const CONTEXT = 5n;

function VerdictNote({
  verdict,
  linkFrom,
}: {
  verdict: Verdict;
  linkFrom(from: string): string;
}): ComponentChildren {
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
      The chain breaks at <a href={linkFrom(String(BigInt(seq) + CONTEXT))}>seq {String(seq)}</a>:{" "}
      {kind && BREAKS[kind]}. Later records are not checked.
    </Note>
  );
}

export interface ChainProps<Item> {
  subject: string;
  /** The highest seq to show, from a link. */
  from: string | undefined;
  version: number;
  verify(signal: AbortSignal): Promise<Outputs["calls.verify"]>;
  list(from_seq: bigint | undefined, signal: AbortSignal): Promise<{ items: Item[]; cursor?: string | undefined }>;
  linkFrom(from?: string): string;
  empty: string;
  children(entries: Entry<Item>[]): ComponentChildren;
}

/** A chain's verdict, and a page of its records, newest first. */
export function Chain<Item extends { seq: Integer }>({
  subject,
  from,
  version,
  verify,
  list,
  linkFrom,
  empty,
  children,
}: ChainProps<Item>): ComponentChildren {
  const asked = /^\d{1,20}$/.test(from ?? "") ? BigInt(from as string) : undefined;
  const top = asked !== undefined && asked > SEQ_MAX ? SEQ_MAX : asked;
  const verdict = useQuery(verify, [subject], version);
  // A page keeps the verdict from before it was read. By a later one, the records between them would look purged.
  const page = useQuery(
    async (signal) => ({ before: verdict.data, ...(await list(top, signal)) }),
    [subject, from],
    useMemo(() => ({}), [version, verdict.data]),
  );
  if (verdict.data?.ok && verifiedUpTo(verdict.data) === 0n && page.data?.items.length === 0)
    return <Note>{empty}</Note>;
  return (
    <Loaded query={page}>
      {({ items, cursor, before }) => (
        <>
          <Loaded query={verdict}>{(data) => <VerdictNote verdict={data} linkFrom={linkFrom} />}</Loaded>
          {children(withHoles(items, before, top, !cursor))}
          <Pager
            names={["Newest", "Older"]}
            first={from && linkFrom()}
            next={cursor && linkFrom(String(BigInt(items.at(-1)?.seq ?? 1) - 1n))}
          />
        </>
      )}
    </Loaded>
  );
}
