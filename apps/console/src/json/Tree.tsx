import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { count, Text } from "../parts/text.tsx";
import { isArray, isObject, membersOf } from "./members.ts";

const STEP = 100;
const OPEN_DEPTH = 3;
/** Larger values begin folded, below the first levels. */
const OPEN_CHARACTERS = 3000;

function Branch({ name, json, depth }: { name: string; json: string; depth: number }): JSX.Element {
  const [open, setOpen] = useState(depth === 1 || (depth <= OPEN_DEPTH && json.length < OPEN_CHARACTERS));
  return (
    <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Text of={name} /> <span class="soft">{isArray(json) ? "[…]" : "{…}"}</span>
      </summary>
      {open && <Members json={json} depth={depth} />}
    </details>
  );
}

function Leaf({ json }: { json: string }): JSX.Element {
  return (
    <span class={json[0] === '"' ? "json-string" : "json-number"}>
      <Text of={json} />
    </span>
  );
}

const hasMembers = (json: string): boolean => (isObject(json) || isArray(json)) && json.length > 2;

function Members({ json, depth }: { json: string; depth: number }): JSX.Element {
  const members = useMemo(() => membersOf(json), [json]);
  const [shown, setShown] = useState(STEP);
  return (
    <ul class={depth === 0 ? "root" : undefined}>
      {members.slice(0, shown).map(({ name, json: value }, at) =>
        hasMembers(value) ? (
          <li key={`${at} ${name}`}>
            <Branch name={name} json={value} depth={depth + 1} />
          </li>
        ) : (
          <li key={`${at} ${name}`} class="leaf">
            <Text of={name} />: <Leaf json={value} />
          </li>
        ),
      )}
      {shown < members.length && (
        <li>
          <button type="button" class="plain" onClick={() => setShown(shown * 3)}>
            Show more of the {count(members.length)}
          </button>
        </li>
      )}
    </ul>
  );
}

export function Tree({ json }: { json: string }): JSX.Element {
  const value = json.trim();
  return <div class="tree">{hasMembers(value) ? <Members json={value} depth={0} /> : <Leaf json={value} />}</div>;
}
