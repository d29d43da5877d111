import type { Outputs } from "@statekeel/client/operations";
import type { JSX } from "preact";
import { useFeed } from "../data/feed.ts";
import { useCall } from "../data/query.ts";
import { type Fields, linkTo, submitTo } from "../data/route.ts";
import { Card, type Columns, Field, Loaded, Note, Pager, Table } from "../parts/layout.tsx";
import { Ago, count, NameLink } from "../parts/text.tsx";
import { Breadcrumbs } from "./Breadcrumbs.tsx";

const PER_PAGE = 50;

/** A key, or a folder of keys. */
export type BrowseEntry = Outputs["state.browse"]["entries"][number];

export const linkToEntry = ({ name, keys }: BrowseEntry): string =>
  linkTo("state", keys === undefined ? { key: name } : { prefix: name });

export function Keys({ prefix = "", cursor }: Fields): JSX.Element {
  const version = useFeed({ stream: "state", prefix });
  const query = useCall("state.browse", { prefix, limit: PER_PAGE, cursor }, version);
  const folder = prefix.slice(0, prefix.lastIndexOf("/") + 1);
  const columns: Columns<BrowseEntry> = {
    Name: (entry) => <NameLink of={entry.name.slice(folder.length) || entry.name} href={linkToEntry(entry)} />,
    "#Keys": ({ keys }) => (keys === undefined ? "" : count(keys)),
    "#Seq": ({ seq }) => String(seq ?? ""),
    "#Latest write": ({ time }) => <Ago time={time} />,
  };
  return (
    <>
      <Breadcrumbs path={prefix} />
      <Card title="Keys">
        <form key={prefix} onSubmit={submitTo("state")}>
          <Field label="Keys that begin with" name="prefix" defaultValue={prefix} spellcheck={false} />
          <button type="submit">Show</button>
        </form>
        <Loaded query={query}>
          {({ entries, cursor: next }) =>
            entries.length === 0 ? (
              <Note>
                {prefix
                  ? "No key begins with that. Try a shorter prefix."
                  : "There are no keys yet. They appear here as agents store them."}
              </Note>
            ) : (
              <>
                <Table label="Keys" rows={entries} keyOf={({ name }) => name} columns={columns} />
                <Pager cursor={cursor} next={next} link={(cursor) => linkTo("state", { prefix, cursor })} />
              </>
            )
          }
        </Loaded>
        {prefix !== folder && (
          <p class="soft">
            Deleted keys are not listed.{" "}
            <a href={linkTo("state", { key: prefix })}>See the history of exactly this key</a>.
          </p>
        )}
      </Card>
    </>
  );
}
