import type { Call } from "@statekeel/client/operations";
import type { JSX } from "preact";
import { call } from "../data/api.ts";
import { useFeed } from "../data/feed.ts";
import { useNow, useQuery } from "../data/query.ts";
import { type Fields, linkTo, submitTo } from "../data/route.ts";
import { Chain } from "../parts/chain.tsx";
import { Badge, Card, Loaded, Note, Pager, Table, type Tone } from "../parts/layout.tsx";
import { Ago, counted, Name, Timestamp } from "../parts/text.tsx";

const PER_PAGE = 30;
const PURGES_PER_PAGE = 8;
const COLUMNS = ["#Seq", "Tool", "Outcome", "Server", "Time", "Hash"];

const NOUNS = { state: "key", history: "trimmed key", tasks: "task", calls: "call" };

const toneOf = (outcome: string): Tone => (/^(refused|failed|error|denied)$/.test(outcome) ? "bad" : "neutral");

function CallChain({
  principal,
  from,
  version,
}: {
  principal: string;
  from: string | undefined;
  version: number;
}): JSX.Element {
  return (
    <Chain<Call>
      {...{ subject: principal, from, version }}
      verify={(signal) => call("calls.verify", { principal }, signal)}
      list={async (from_seq, signal) => {
        const { calls, cursor } = await call(
          "calls.list",
          { principal, order: "newest", from_seq, limit: PER_PAGE },
          signal,
        );
        return { items: calls, cursor };
      }}
      linkFrom={(seq) => linkTo("calls", { principal, from: seq })}
      empty="This principal has made no tool calls. Check the name, letter for letter."
    >
      {(entries) => (
        <Table label="Calls" columns={COLUMNS}>
          {entries.map((entry) =>
            "item" in entry ? (
              <tr key={String(entry.item.seq)}>
                <td class="number">{String(entry.item.seq)}</td>
                <td>
                  <Name of={entry.item.tool} />
                </td>
                <td>
                  <Badge tone={toneOf(entry.item.outcome)}>
                    <Name of={entry.item.outcome} />
                  </Badge>{" "}
                  {entry.item.reason && <Name of={entry.item.reason} />}
                </td>
                <td>
                  <Name of={entry.item.server} />
                </td>
                <td>
                  <Timestamp time={entry.item.ts} />
                </td>
                <td>
                  <code class="soft" title={entry.item.hash}>
                    <Name of={entry.item.hash.slice(0, 10)} />
                  </code>
                </td>
              </tr>
            ) : (
              <tr key={entry.text}>
                <td class={`note ${entry.tone}`} colSpan={COLUMNS.length}>
                  {entry.text}
                </td>
              </tr>
            ),
          )}
        </Table>
      )}
    </Chain>
  );
}

function Purges({ view }: { view: Fields }): JSX.Element {
  const cursor = view.purges;
  const query = useQuery(
    (signal) => call("purges.list", { limit: PURGES_PER_PAGE, cursor }, signal),
    [cursor],
    useNow(5000),
  );
  return (
    <Card title="Purges">
      <Loaded query={query}>
        {({ purges, cursor: next }) =>
          purges.length === 0 ? (
            <Note>There is no purge to show. A scoped token sees only its own.</Note>
          ) : (
            <>
              <ul class="rows">
                {purges.map(({ time, kind, count: taken, before, token, retention }) => (
                  <li key={`${time} ${kind}`}>
                    <div class="spread">
                      <span>{counted(taken, NOUNS[kind])}</span>
                      <Ago time={time} />
                    </div>
                    <div class="soft">
                      {before !== undefined && (
                        <>
                          Before <Timestamp time={before} />.{" "}
                        </>
                      )}
                      {retention
                        ? "By a retention rule."
                        : token && (
                            <>
                              By <Name of={token} />.
                            </>
                          )}
                    </div>
                  </li>
                ))}
              </ul>
              <Pager
                names={["Newest", "Older"]}
                first={cursor && linkTo("calls", { ...view, purges: undefined })}
                next={next && linkTo("calls", { ...view, purges: next })}
              />
            </>
          )
        }
      </Loaded>
    </Card>
  );
}

export function Calls(view: Fields): JSX.Element {
  const { cursor, from } = view;
  const version = useFeed({ stream: "calls" });
  const query = useQuery(
    (signal) => call("calls.principals", { limit: PER_PAGE, cursor }, signal),
    [cursor],
    version,
  );
  const principal = view.principal ?? query.data?.principals[0];
  return (
    <>
      <h1>
        Tool calls
        {principal && (
          <>
            <span class="soft"> / </span>
            <Name of={principal} />
          </>
        )}
      </h1>
      <div class="columns side-first">
        <div class="stack">
          <Card title="Principals">
            <form onSubmit={submitTo("calls")}>
              <label class="wide">
                Go to a principal
                <input name="principal" required autocomplete="off" />
              </label>
              <button type="submit">Go</button>
            </form>
            <Loaded query={query}>
              {({ principals, cursor: next }) => (
                <>
                  <ul class="rows">
                    {principals.map((name) => (
                      <li key={name}>
                        <a
                          href={linkTo("calls", { principal: name, cursor })}
                          aria-current={name === principal || undefined}
                        >
                          <Name of={name} />
                        </a>
                      </li>
                    ))}
                  </ul>
                  <Pager
                    first={cursor && linkTo("calls", { principal })}
                    next={next && linkTo("calls", { principal, cursor: next })}
                  />
                </>
              )}
            </Loaded>
          </Card>
          <Purges view={{ ...view, principal }} />
        </div>
        <Card title="Chain" aside="Newest first">
          {principal ? (
            <CallChain principal={principal} from={from} version={version} />
          ) : (
            <Loaded query={query}>
              {() => (
                <Note>
                  No tool call is recorded yet. Wrap an MCP client in <code>recordToolCalls</code>, or use{" "}
                  <code>calls.record</code>.
                </Note>
              )}
            </Loaded>
          )}
        </Card>
      </div>
    </>
  );
}
