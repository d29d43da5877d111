import type { Call } from "@statekeel/client/operations";
import type { JSX } from "preact";
import { useFeed } from "../data/feed.ts";
import { useCall, useNow } from "../data/query.ts";
import { type Fields, linkTo, submitTo } from "../data/route.ts";
import { Chain } from "../parts/chain.tsx";
import { Badge, Card, type Columns, Field, Loaded, Note, Pager, Table, type Tone } from "../parts/layout.tsx";
import { Ago, counted, Name, Timestamp } from "../parts/text.tsx";

const PER_PAGE = 30;
const PURGES_PER_PAGE = 8;

const NOUNS = { state: "key", history: "trimmed key", tasks: "task", calls: "call" };

const toneOf = (outcome: string): Tone => (/^(refused|failed|error|denied)$/.test(outcome) ? "bad" : "neutral");

const COLUMNS: Columns<Call> = {
  "#Seq": ({ seq }) => String(seq),
  Tool: ({ tool }) => <Name of={tool} />,
  Outcome: ({ outcome, reason }) => (
    <>
      <Badge tone={toneOf(outcome)}>
        <Name of={outcome} />
      </Badge>{" "}
      {reason && <Name of={reason} />}
    </>
  ),
  Server: ({ server }) => <Name of={server} />,
  Time: ({ ts }) => <Timestamp time={ts} />,
  Hash: ({ hash }) => (
    <code class="soft" title={hash}>
      <Name of={hash.slice(0, 10)} />
    </code>
  ),
};

function Purges({ view }: { view: Fields }): JSX.Element {
  const cursor = view.purges;
  const query = useCall("purges.list", { limit: PURGES_PER_PAGE, cursor }, useNow(5000));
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
                newestFirst
                cursor={cursor}
                next={next}
                link={(purges) => linkTo("calls", { ...view, purges })}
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
  const query = useCall("calls.principals", { limit: PER_PAGE, cursor }, version);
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
              <Field label="Go to a principal" name="principal" required />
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
                  <Pager cursor={cursor} next={next} link={(cursor) => linkTo("calls", { principal, cursor })} />
                </>
              )}
            </Loaded>
          </Card>
          <Purges view={{ ...view, principal }} />
        </div>
        <Card title="Chain" aside="Newest first">
          {principal ? (
            <Chain<Call>
              subject={{ principal }}
              from={from}
              version={version}
              empty="This principal has made no tool calls. Check the name, letter for letter."
            >
              {(entries) => (
                <Table label="Calls" rows={entries} keyOf={({ seq }) => String(seq)} columns={COLUMNS} />
              )}
            </Chain>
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
