import { type JSX, render } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { session, setToken } from "./data/api.ts";
import { connected } from "./data/feed.ts";
import { type Fields, linkTo, route } from "./data/route.ts";
import { Calls } from "./pages/Calls.tsx";
import { Key } from "./pages/Key.tsx";
import { Keys } from "./pages/Keys.tsx";
import { Overview } from "./pages/Overview.tsx";
import { SignIn } from "./pages/SignIn.tsx";
import { TaskPage } from "./pages/TaskPage.tsx";
import { Tasks } from "./pages/Tasks.tsx";
import { Badge } from "./parts/layout.tsx";

const PAGES = new Map([
  ["", "Overview"],
  ["state", "State"],
  ["tasks", "Tasks"],
  ["calls", "Tool calls"],
]);
const STORED_THEME = "statekeel-theme";
const { dataset } = document.documentElement;

function Page({ page, fields }: { page: string; fields: Fields }): JSX.Element {
  const { key, task_id, from } = fields;
  const { cursor, prefix, state, principal, context_id, purges } = fields;
  if (page === "state") return key ? <Key view={{ ...fields, key }} /> : <Keys prefix={prefix} cursor={cursor} />;
  if (page === "tasks")
    return task_id ? (
      <TaskPage task_id={task_id} from={from} />
    ) : (
      <Tasks {...{ state, principal, context_id, cursor }} />
    );
  if (page === "calls") return <Calls {...{ principal, from, cursor, purges }} />;
  return page === "" ? <Overview cursor={cursor} /> : <h1>There is no such page. Choose one above.</h1>;
}

function ThemeButton(): JSX.Element {
  const [chosen, setChosen] = useState(localStorage.getItem(STORED_THEME));
  if (chosen) dataset.theme = chosen;
  const other = (chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches)
    ? "light"
    : "dark";
  const toggle = (): void => {
    localStorage.setItem(STORED_THEME, other);
    setChosen(other);
  };
  return (
    <button type="button" class="plain" onClick={toggle}>
      {other === "dark" ? "Dark" : "Light"}
      <span class="hidden"> theme</span>
    </button>
  );
}

function App(): JSX.Element {
  const { page, fields } = route.value;
  const { token, unauthorized } = session.value;
  const isLive = connected.value;
  const main = useRef<HTMLElement>(null);
  const subject = fields.key ?? fields.prefix ?? fields.task_id ?? fields.principal;

  // A link that leads elsewhere takes its own element away, and the keyboard's place with it.
  useEffect(() => {
    document.title = [subject, PAGES.get(page), "Statekeel"].filter(Boolean).join(" · ");
    if (document.activeElement === document.body && location.hash) main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [page, subject]);

  return (
    <>
      <header>
        {dataset.demo === "true" && (
          <p class="banner">Demo: a simulated fleet, in a temporary store. Nothing here is real.</p>
        )}
        <div class="top">
          <a class="brand" href={linkTo("")}>
            Statekeel
          </a>
          <nav aria-label="Pages">
            {Array.from(PAGES, ([name, title]) => (
              <a key={name} href={linkTo(name)} aria-current={name === page ? "page" : undefined}>
                {title}
              </a>
            ))}
          </nav>
          <div class="tools">
            <span role="status">
              {!unauthorized && <Badge tone={isLive ? "good" : "warn"}>{isLive ? "Live" : "Reconnecting"}</Badge>}
            </span>
            <ThemeButton />
            {token && (
              <button type="button" class="plain" onClick={() => setToken("")}>
                Forget token
              </button>
            )}
          </div>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        {unauthorized ? <SignIn wasRejected={token !== ""} /> : <Page key={token} page={page} fields={fields} />}
      </main>
    </>
  );
}

render(<App />, document.getElementById("app") as HTMLElement);
