import { parseJson } from "@statekeel/client/json";
import type { Task, TaskEvent } from "@statekeel/client/operations";
import { Fragment, type JSX } from "preact";
import { getText } from "../data/api.ts";
import { useFeed } from "../data/feed.ts";
import { useQuery } from "../data/query.ts";
import { linkTo } from "../data/route.ts";
import { Tree } from "../json/Tree.tsx";
import { Chain } from "../parts/chain.tsx";
import { Card, Loaded, Note } from "../parts/layout.tsx";
import { StateBadge } from "../parts/task-states.tsx";
import { Byline, Name, NameLink, Timestamp } from "../parts/text.tsx";

function EventItem({ seq, kind, state, ts, agent_id }: TaskEvent): JSX.Element {
  return (
    <li>
      <div class="spread">
        <span>
          {String(seq)}. <Name of={kind} />
        </span>
        {state && <StateBadge state={state} />}
      </div>
      <Byline time={ts} by={agent_id} />
    </li>
  );
}

function Facts({ task }: { task: Task<true> }): JSX.Element {
  const { principal, context_id } = task;
  const facts = {
    State: <StateBadge state={task.state} />,
    Principal: <NameLink of={principal} href={linkTo("tasks", { principal })} />,
    Context: <NameLink of={context_id} href={linkTo("tasks", { context_id })} />,
    Agent: <Name of={task.agent_id} />,
    Direction: <Name of={task.direction} />,
    Created: <Timestamp time={task.created_at} />,
    Updated: <Timestamp time={task.updated_at} />,
  };
  return (
    <dl class="facts">
      {Object.entries(facts).map(([name, value]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </Fragment>
      ))}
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
        <Card title="Events" aside="Newest first">
          <Chain<TaskEvent> subject={{ task_id }} from={from} version={version} empty="This task has no events.">
            {(entries) => (
              <ol class="timeline">
                {entries.map((entry) =>
                  "tone" in entry ? (
                    <li key={entry.text}>
                      <Note tone={entry.tone}>{entry.text}</Note>
                    </li>
                  ) : (
                    <EventItem key={String(entry.seq)} {...entry} />
                  ),
                )}
              </ol>
            )}
          </Chain>
        </Card>
      </div>
    </>
  );
}
