import { Fragment, type JSX } from "preact";
import { linkTo } from "../data/route.ts";
import { Name, NameLink } from "../parts/text.tsx";

/** A key or a prefix as a heading, with a link to each folder above it. */
export function Breadcrumbs({ path }: { path: string }): JSX.Element {
  const segments = path === "" ? [] : path.replace(/\/$/, "").split("/");
  return (
    <h1>
      {segments.length > 0 ? <a href={linkTo("state")}>State</a> : "State"}
      {segments.map((segment, at) => {
        const prefix = `${segments.slice(0, at + 1).join("/")}/`;
        return (
          <Fragment key={prefix}>
            <span class="soft"> / </span>
            {at < segments.length - 1 ? (
              <NameLink of={segment} href={linkTo("state", { prefix })} />
            ) : (
              <Name of={segment} />
            )}
          </Fragment>
        );
      })}
    </h1>
  );
}
