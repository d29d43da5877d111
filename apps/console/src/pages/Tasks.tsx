import type { Task } from "@statekeel/client/operations";
import type { JSX } from "preact";
import { call } from "../data/api.ts";
import { useFeed } from "../data/feed.ts";
import { useCall, useQuery } from "../data/query.ts";
import { type Fields, linkTo, submitTo } from "../data/route.ts";
import { Card, type Columns, Field, Loaded, Note, Pager, Table } from "../parts/layout.tsx";
import { isWaiting, STATES, StateBadge } from "../parts/task-states.tsx";
import { Ago, counted, Name, NameLink } from "../parts/text.tsx";

const PER_PAGE = 50;
const LONGEST_SHOWN = 6;

const TaskLink = ({ task_id }: Task): JSX.Element => <NameLink of={task_id} href={linkTo("tasks", { task_id })} />;

const COLUMNS: Columns<Task> = {
  Task: (task) => <TaskLink {...task} />,
  State: ({ state }) => <StateBadge state={state} />,
  Principal: ({ principal }) => <Name of={principal} />,
  Context: ({ context_id }) => <Name of={context_id} />,
  "#Updated": ({ updated_at }) => <Ago time={updated_at} />,
};

function LongestWaiting({ filter, version }: { filter: Fields; version: number }): JSX.Element {
  const query = useQuery(
    async (signal) => {
      const states = STATES.filter((state) => isWaiting(state) && state === (filter.state ?? state));
      const lists = await Promise.all(
        states.map((state) =>
          call("tasks.list", { ...filter, state, order: "oldest", limit: LONGEST_SHOWN, documents: false }, signal),
        ),
      );
      return lists
        .flatMap(({ tasks }) => tasks)
        .sort((a, b) => Number(a.updated_at) - Number(b.updated_at))
        .slice(0, LONGEST_SHOWN);
    },
    [filter],
    version,
  );
  return (
    <Card title="Waiting longest" aside="Since the last update">
      <Loaded query={query}>
        {(tasks) =>
          tasks.length === 0 ? (
            <Note>None of these tasks is waiting.</Note>
          ) : (
            <ul class="rows">
              {tasks.map((task) => (
                <li key={task.task_id}>
                  <div class="spread">
                    <TaskLink {...task} />
                    <Ago time={task.updated_at} />
                  </div>
                  <div class="spread soft">
                    <Name of={task.principal} />
                    <StateBadge state={task.state} />
                  </div>
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}

export function Tasks({ state, principal, context_id, cursor }: Fields): JSX.Element {
  const filter = { state, principal, context_id };
  const version = useFeed({ stream: "tasks", principal }, ({ type }) => type !== "event");
  const query = useCall("tasks.list", { ...filter, limit: PER_PAGE, cursor, documents: false }, version);
  const isFiltered = Object.values(filter).some(Boolean);
  return (
    <>
      <h1>Tasks</h1>
      <form key={JSON.stringify(filter)} onSubmit={submitTo("tasks")} aria-label="Filter">
        <Field label="State" name="state" list="states" defaultValue={state} />
        <datalist id="states">
          {STATES.map((known) => (
            <option key={known} value={known} />
          ))}
        </datalist>
        <Field label="Principal" name="principal" defaultValue={principal} />
        <Field label="Context" name="context_id" defaultValue={context_id} />
        <button type="submit">Filter</button>
      </form>
      <div class="columns side-first">
        <LongestWaiting filter={filter} version={version} />
        <Card
          title="Most recently updated"
          aside={
            <>
              {query.data && counted(query.data.total, "task")}{" "}
              {isFiltered && <a href={linkTo("tasks")}>Clear the filter</a>}
            </>
          }
        >
          <Loaded query={query}>
            {({ tasks, cursor: next }) =>
              tasks.length === 0 ? (
                <Note>
                  {isFiltered
                    ? "No task matches. Filters match whole values, letter for letter."
                    : "There are no tasks yet. They appear here as agents store them."}
                </Note>
              ) : (
                <>
                  <Table label="Tasks" rows={tasks} keyOf={({ task_id }) => task_id} columns={COLUMNS} />
                  <Pager cursor={cursor} next={next} link={(cursor) => linkTo("tasks", { ...filter, cursor })} />
                </>
              )
            }
          </Loaded>
        </Card>
      </div>
    </>
  );
}
