import { parseJson } from "@statekeel/client/json";
import type { Task, TaskEvent } from "@statekeel/client/operations";
import type { JSX } from "preact";
import { call, getText } from "../data/api.ts";
import { useFeed } from "../data/feed.ts";
import { useQuery } from "../data/query.ts";
import { linkTo } from "../data/route.ts";
import { Tree } from "../json/Tree.tsx";
import { Chain } from "../parts/chain.tsx";
import { Card, Loaded, Note } from "../parts/layout.tsx";
import { StateBadge } from "../parts/task-states.tsx";
import { Name, Timestamp } from "../parts/text.tsx";

const PER_PAGE = 50;

function Events({
  task_id,
  from,
  version,
}: {
  task_id: string;
  from: string | undefined;
  version: number;
}): JSX.Element {
  return (
    <Card title="Events" aside="Newest first">
      <Chain<TaskEvent>
        {...{ subject: task_id, from, version }}
        verify={(signal) => call("events.verify", { task_id }, signal)}
        list={async (from_seq, signal) => {
          const { events, cursor } = await call(
            "events.list",
            { task_id, order: "newest", from_seq, limit: PER_PAGE },
            signal,
          );
          return { items: events, cursor };
        }}
        linkFrom={(seq) => linkTo("tasks", { task_id, from: seq })}
        empty="This task has no events."
      >
        {(entries) => (
          <ol class="timeline">
            {entries.map((entry) =>
              "item" in entry ? (
                <li key={String(entry.item.seq)}>
                  <div class="spread">
                    <span>
                      {String(entry.item.seq)}. <Name of={entry.item.kind} />
                    </span>
                    {entry.item.state && <StateBadge state={entry.item.state} />}
                  </div>
                  <div class="soft">
                    <Timestamp time={entry.item.ts} />
                    {entry.item.agent_id && (
                      <>
                        {" "}
                        by <Name of={entry.item.agent_id} />
                      </>
                    )}
                  </div>
                </li>
              ) : (
                <li key={entry.text}>
                  <Note tone={entry.tone}>{entry.text}</Note>
                </li>
              ),
            )}
          </ol>
        )}
      </Chain>
    </Card>
  );
}

function Facts({ task }: { task: Task<true> }): JSX.Element {
  const { principal, context_id } = task;
  return (
    <dl class="facts">
      <dt>State</dt>
      <dd>
        <StateBadge state={task.state} />
      </dd>
      <dt>Principal</dt>
      <dd>
        <a href={linkTo("tasks", { principal })}>
          <Name of={principal} />
        </a>
      </dd>
      <dt>Context</dt>
      <dd>
        <a href={linkTo("tasks", { context_id })}>
          <Name of={context_id} />
        </a>
      </dd>
      <dt>Agent</dt>
      <dd>
        <Name of={task.agent_id} />
      </dd>
      <dt>Direction</dt>
      <dd>
        <Name of={task.direction} />
      </dd>
      <dt>Created</dt>
      <dd>
        <Timestamp time={task.created_at} />
      </dd>
      <dt>Updated</dt>
      <dd>
        <Timestamp time={task.updated_at} />
      </dd>
    </dl>
  );
}

export function TaskPage({ task_id, from }: { task_id: string; from: string | undefined }): JSX.Element {
  const version = useFeed({ stream: "tasks", task_id });
  const query = useQuery(
    async (signal) => {
      const found = await getText("tasks.get", { task_id }, signal);
      return found && (parseJson(found.text, true) as Task<true>);
    },
    [task_id],
    version,
  );
  return (
    <>
      <h1>
        <a href={linkTo("tasks")}>Tasks</a>
        <span class="soft"> / </span>
        <Name of={task_id} />
      </h1>
      <div class="columns">
        <div class="stack">
          <Card title="Task">
            <Loaded query={query}>
              {(task) =>
                task ? (
                  <Facts task={task} />
                ) : (
                  <Note>There is no such task. It may have been purged, or only its events have come so far.</Note>
                )
              }
            </Loaded>
          </Card>
          {query.data?.document && (
            <Card title="Document">
              <Tree json={query.data.document.text} />
            </Card>
          )}
        </div>
        <Events task_id={task_id} from={from} version={version} />
      </div>
    </>
  );
}
