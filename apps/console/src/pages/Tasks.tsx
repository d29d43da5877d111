import type { Task } from "@statekeel/client/operations";
import type { JSX } from "preact";
import { call } from "../data/api.ts";
import { useFeed } from "../data/feed.ts";
import { useQuery } from "../data/query.ts";
import { type Fields, linkTo, submitTo } from "../data/route.ts";
import { Card, Loaded, Note, Pager, Table } from "../parts/layout.tsx";
import { isWaiting, STATES, StateBadge } from "../parts/task-states.tsx";
import { Ago, counted, Name } from "../parts/text.tsx";

const PER_PAGE = 50;
const LONGEST_SHOWN = 6;

const TaskLink = ({ task_id }: Task): JSX.Element => (
  <a href={linkTo("tasks", { task_id })}>
    <Name of={task_id} />
  </a>
);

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
  const query = useQuery(
    (signal) => call("tasks.list", { ...filter, limit: PER_PAGE, cursor, documents: false }, signal),
    [filter, cursor],
    version,
  );
  const isFiltered = Object.values(filter).some(Boolean);
  return (
    <>
      <h1>Tasks</h1>
      <form key={JSON.stringify(filter)} onSubmit={submitTo("tasks")} aria-label="Filter">
        <label class="wide">
          State
          <input name="state" list="states" defaultValue={state} autocomplete="off" />
        </label>
        <datalist id="states">
          {STATES.map((known) => (
            <option key={known} value={known} />
          ))}
        </datalist>
        <label class="wide">
          Principal
          <input name="principal" defaultValue={principal} autocomplete="off" />
        </label>
        <label class="wide">
          Context
          <input name="context_id" defaultValue={context_id} autocomplete="off" />
        </label>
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
                  <Table label="Tasks" columns={["Task", "State", "Principal", "Context", "#Updated"]}>
                    {tasks.map((task) => (
                      <tr key={task.task_id}>
                        <td>
                          <TaskLink {...task} />
                        </td>
                        <td>
                          <StateBadge state={task.state} />
                        </td>
                        <td>
                          <Name of={task.principal} />
                        </td>
                        <td>
                          <Name of={task.context_id} />
                        </td>
                        <td class="number">
                          <Ago time={task.updated_at} />
                        </td>
                      </tr>
                    ))}
                  </Table>
                  <Pager
                    first={cursor && linkTo("tasks", filter)}
                    next={next && linkTo("tasks", { ...filter, cursor: next })}
                  />
                </>
              )
            }
          </Loaded>
        </Card>
      </div>
    </>
  );
}
