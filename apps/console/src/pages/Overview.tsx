import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useFeed } from "../data/feed.ts";
import { useCall, useNow, useQuery } from "../data/query.ts";
import { type Fields, linkTo } from "../data/route.ts";
import { Badge, Card, type Columns, Loaded, Note, Pager, Table } from "../parts/layout.tsx";
import { countStates, StateBadge } from "../parts/task-states.tsx";
import { Ago, bytes, count, Name, NameLink } from "../parts/text.tsx";
import { Activity, WriteCounter } from "./Activity.tsx";
import { type BrowseEntry, linkToEntry } from "./Keys.tsx";

const AGENTS_PER_PAGE = 25;
const LAST_WRITES_MAX = 100_000;
const LAG_WARNING = 10_000;
const SCOPE = /^([^/]+)\/([^/]+)\/$/;

function Agents({
  cursor,
  version,
  lastWrites,
}: {
  cursor: string | undefined;
  version: number;
  lastWrites: Map<string, string>;
}): JSX.Element {
  const query = useCall("state.browse", { depth: 2, limit: AGENTS_PER_PAGE, cursor }, version);
  const columns: Columns<BrowseEntry> = {
    Instance: (entry) => <NameLink of={SCOPE.exec(entry.name)?.[2] ?? entry.name} href={linkToEntry(entry)} />,
    Prefix: ({ name }) => <Name of={SCOPE.exec(name)?.[1] ?? ""} />,
    "#Keys": ({ keys }) => count(keys ?? 1),
    "#Latest write": ({ name, time }) => {
      const live = lastWrites.get(name);
      return <Ago time={live && live > time ? live : time} />;
    },
  };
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
              <Table label="Agents" rows={entries} keyOf={({ name }) => name} columns={columns} />
              <Pager cursor={cursor} next={next} link={(cursor) => linkTo("", { cursor })} />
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
  const query = useCall("store.status", {}, useNow(3000));
  const host = (address: string | null): JSX.Element =>
    address ? <Name of={address.replace(/^https?:\/\//, "")} /> : <Badge tone="bad">none running</Badge>;
  return (
    <Card title="Partitions">
      <Loaded query={query}>
        {({ partitions }) => (
          <Table
            label="Partitions"
            rows={partitions}
            keyOf={({ partition }) => partition}
            columns={{
              Partition: ({ partition }) => <Name of={partition} />,
              Writer: ({ writer }) => host(writer),
              Projector: ({ projector }) => host(projector),
              "#End": ({ end }) => (end === null ? "–" : count(end)),
              "#Lag": ({ lag }) => {
                if (lag === null) return <Badge tone="bad">no answer</Badge>;
                return lag > LAG_WARNING ? <Badge tone="warn">{count(lag)}</Badge> : count(lag);
              },
              "#Log": ({ log_bytes }) => bytes(log_bytes),
            }}
          />
        )}
      </Loaded>
    </Card>
  );
}

export function Overview({ cursor }: Fields): JSX.Element {
  const [{ counter, lastWrites }] = useState(() => ({
    counter: new WriteCounter(),
    lastWrites: new Map<string, string>(),
  }));
  const keysVersion = useFeed({ stream: "state" }, ({ key, time }) => {
    counter.add("state");
    if (lastWrites.size > LAST_WRITES_MAX) lastWrites.clear();
    if (key) lastWrites.set(/^[^/]*\/[^/]*\//.exec(key)?.[0] ?? key, time);
    return true;
  });
  const tasksVersion = useFeed({ stream: "tasks" }, ({ type }) => {
    counter.add("tasks");
    return type !== "event";
  });
  useFeed({ stream: "calls" }, () => {
    counter.add("calls");
    return false;
  });
  return (
    <>
      <h1>Overview</h1>
      <Activity counter={counter} />
      <div class="columns">
        <Agents cursor={cursor} version={keysVersion} lastWrites={lastWrites} />
        <TasksByState version={tasksVersion} />
      </div>
      <Partitions />
    </>
  );
}
