import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { call } from "../data/api.ts";
import { useFeed } from "../data/feed.ts";
import { type Fields, linkTo } from "../data/place.ts";
import { useNow, useQuery } from "../data/query.ts";
import { Badge, Card, Loaded, Note, Pager, Table } from "../parts/layout.tsx";
import { countStates, StateBadge } from "../parts/task-states.tsx";
import { Ago, bytes, count, Name } from "../parts/text.tsx";
import { Activity, Tally } from "./Activity.tsx";

const AGENTS_PER_PAGE = 25;
const HEARD_MAX = 100_000;
const LAG_WORTH_A_LOOK = 10_000;

function Agents({
  cursor,
  version,
  heard,
}: {
  cursor: string | undefined;
  version: number;
  heard: Map<string, string>;
}): JSX.Element {
  const query = useQuery(
    (signal) => call("state.browse", { depth: 2, limit: AGENTS_PER_PAGE, cursor }, signal),
    [cursor],
    version,
  );
  const example = `curl ${location.origin}/v1/state.put -d '{"key":"demo/a1/run/1","seq":1,"state":{"state":"hello"}}'`;
  return (
    <Card title="Agents">
      <Loaded query={query}>
        {({ entries, cursor: next }) =>
          entries.length === 0 ? (
            <Note>
              No agent has stored anything yet. Point one at this store, or try <code>{example}</code>
            </Note>
          ) : (
            <>
              <Table label="Agents" columns={["Instance", "Prefix", "#Keys", "#Latest write"]}>
                {entries.map(({ name, keys, time }) => {
                  const [, prefix = "", instance = name] = /^([^/]+)\/([^/]+)\/$/.exec(name) ?? [];
                  const live = heard.get(name);
                  return (
                    <tr key={name}>
                      <td>
                        <a href={linkTo("state", keys === undefined ? { key: name } : { prefix: name })}>
                          <Name of={instance} />
                        </a>
                      </td>
                      <td>
                        <Name of={prefix} />
                      </td>
                      <td class="number">{count(keys ?? 1)}</td>
                      <td class="number">
                        <Ago time={live && live > time ? live : time} />
                      </td>
                    </tr>
                  );
                })}
              </Table>
              <Pager first={cursor && linkTo("")} next={next && linkTo("", { cursor: next })} />
            </>
          )
        }
      </Loaded>
    </Card>
  );
}

function TasksByState({ version }: { version: number }): JSX.Element {
  const query = useQuery(countStates, [], version);
  return (
    <Card title="Tasks by state">
      <Loaded query={query}>
        {({ known, others }) =>
          known.length + others === 0 ? (
            <Note>
              There are no tasks. An A2A agent that uses <code>StatekeelTaskStore</code> will show here.
            </Note>
          ) : (
            <ul class="rows">
              {known.map(([state, total]) => (
                <li key={state}>
                  <a class="spread" href={linkTo("tasks", { state })}>
                    <StateBadge state={state} /> {count(total)}
                  </a>
                </li>
              ))}
              {others > 0 && (
                <li>
                  <a class="spread" href={linkTo("tasks")}>
                    <Badge tone="neutral">other states</Badge> {count(others)}
                  </a>
                </li>
              )}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}

function Partitions(): JSX.Element {
  const query = useQuery((signal) => call("store.status", {}, signal), [], useNow(3000));
  const owner = (address: string | null): JSX.Element =>
    address ? <Name of={address.replace(/^https?:\/\//, "")} /> : <Badge tone="bad">none running</Badge>;
  return (
    <Card title="Partitions">
      <Loaded query={query}>
        {({ partitions }) => (
          <Table label="Partitions" columns={["Partition", "Writer", "Projector", "#End", "#Lag", "#Log"]}>
            {partitions.map(({ partition, writer, projector, end, lag, log_bytes }) => (
              <tr key={partition}>
                <td>
                  <Name of={partition} />
                </td>
                <td>{owner(writer)}</td>
                <td>{owner(projector)}</td>
                <td class="number">{end === null ? "–" : count(end)}</td>
                <td class="number">
                  {lag === null ? (
                    <Badge tone="bad">no answer</Badge>
                  ) : lag > LAG_WORTH_A_LOOK ? (
                    <Badge tone="warn">{count(lag)}</Badge>
                  ) : (
                    count(lag)
                  )}
                </td>
                <td class="number">{bytes(log_bytes)}</td>
              </tr>
            ))}
          </Table>
        )}
      </Loaded>
    </Card>
  );
}

export function Overview({ cursor }: Fields): JSX.Element {
  const [{ tally, heard }] = useState(() => ({ tally: new Tally(), heard: new Map<string, string>() }));
  const keysVersion = useFeed({ stream: "state" }, ({ key, time }) => {
    tally.add("state");
    if (heard.size > HEARD_MAX) heard.clear();
    if (key) heard.set(/^[^/]*\/[^/]*\//.exec(key)?.[0] ?? key, time);
    return true;
  });
  const tasksVersion = useFeed({ stream: "tasks" }, ({ type }) => {
    tally.add("tasks");
    return type !== "event";
  });
  useFeed({ stream: "calls" }, () => {
    tally.add("calls");
    return false;
  });
  return (
    <>
      <h1>Overview</h1>
      <Activity tally={tally} />
      <div class="columns">
        <Agents cursor={cursor} version={keysVersion} heard={heard} />
        <TasksByState version={tasksVersion} />
      </div>
      <Partitions />
    </>
  );
}
