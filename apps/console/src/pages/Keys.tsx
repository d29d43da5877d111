import type { JSX } from "preact";
import { call } from "../data/api.ts";
import { useFeed } from "../data/feed.ts";
import { useQuery } from "../data/query.ts";
import { type Fields, linkTo, submitTo } from "../data/route.ts";
import { Card, Loaded, Note, Pager, Table } from "../parts/layout.tsx";
import { Ago, count, Name } from "../parts/text.tsx";
import { Breadcrumbs } from "./Breadcrumbs.tsx";

const PER_PAGE = 50;

export function Keys({ prefix = "", cursor }: Fields): JSX.Element {
  const version = useFeed({ stream: "state", prefix });
  const query = useQuery(
    (signal) => call("state.browse", { prefix, limit: PER_PAGE, cursor }, signal),
    [prefix, cursor],
    version,
  );
  const folder = prefix.slice(0, prefix.lastIndexOf("/") + 1);
  return (
    <>
      <Breadcrumbs path={prefix} />
      <Card title="Keys">
        <form key={prefix} onSubmit={submitTo("state")}>
          <label class="wide">
            Keys that begin with
            <input name="prefix" defaultValue={prefix} spellcheck={false} autocomplete="off" />
          </label>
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
                <Table label="Keys" columns={["Name", "#Keys", "#Seq", "#Latest write"]}>
                  {entries.map(({ name, keys, seq, time }) => (
                    <tr key={name}>
                      <td>
                        <a href={linkTo("state", keys === undefined ? { key: name } : { prefix: name })}>
                          <Name of={name.slice(folder.length) || name} />
                        </a>
                      </td>
                      <td class="number">{keys === undefined ? "" : count(keys)}</td>
                      <td class="number">{String(seq ?? "")}</td>
                      <td class="number">
                        <Ago time={time} />
                      </td>
                    </tr>
                  ))}
                </Table>
                <Pager
                  first={cursor && linkTo("state", { prefix })}
                  next={next && linkTo("state", { prefix, cursor: next })}
                />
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
