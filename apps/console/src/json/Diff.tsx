import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { Note } from "../parts/layout.tsx";
import { Text } from "../parts/text.tsx";
import { type Difference, differences } from "./differences.ts";

const SHOWN_MAX = 200;
const CONTEXT = 60;

/** Two long values would look alike in the part that is shown, so begin near where they part. */
function nearChange({ before, after, path }: Difference): Difference {
  let same = 0;
  while (before && after && same < before.length && before[same] === after[same]) same++;
  const cut = (json: string | undefined): string | undefined =>
    same > 4 * CONTEXT ? `…${json?.slice(same - CONTEXT)}` : json;
  return { path, before: cut(before), after: cut(after) };
}

export function Diff({ before, after }: { before: string | undefined; after: string | undefined }): JSX.Element {
  const found = useMemo(() => {
    const some: Difference[] = [];
    for (const difference of differences(before?.trim(), after?.trim()))
      if (some.push(nearChange(difference)) > SHOWN_MAX) break;
    return some;
  }, [before, after]);
  if (found.length === 0) return <Note>The two versions hold the same values.</Note>;
  return (
    <ul class="changes">
      {found.slice(0, SHOWN_MAX).map(({ path, before: old, after: fresh }) => (
        <li key={path}>
          <Text of={path || "the whole envelope"} />
          {old !== undefined && (
            <del class="bad">
              <Text of={old} />
            </del>
          )}
          {fresh !== undefined && (
            <ins class="good">
              <Text of={fresh} />
            </ins>
          )}
        </li>
      ))}
      {found.length > SHOWN_MAX && (
        <li class="soft">
          These are the first {SHOWN_MAX}. <code>statekeel state diff</code> shows all.
        </li>
      )}
    </ul>
  );
}
