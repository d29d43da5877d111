import { isArray, isObject, type Member, membersOf } from "./members.ts";

export interface Difference {
  path: string;
  before: string | undefined;
  after: string | undefined;
}

type Pair = [name: string, before: string | undefined, after: string | undefined];

/** The ends that both share are set aside first, so that one inserted item does not shift all the rest. */
function pairItems(before: Member[], after: Member[]): Pair[] {
  const shortest = Math.min(before.length, after.length);
  let [lead, tail] = [0, 0];
  while (lead < shortest && before[lead]?.json === after[lead]?.json) lead++;
  while (lead + tail < shortest && before.at(-1 - tail)?.json === after.at(-1 - tail)?.json) tail++;
  const middle = (items: Member[]): Member[] => items.slice(lead, items.length - tail);
  const [old, fresh] = [middle(before), middle(after)];
  return (old.length > fresh.length ? old : fresh).map((_, at) => [
    `[${lead + at}]`,
    old[at]?.json,
    fresh[at]?.json,
  ]);
}

function pairMembers(before: Member[], after: Member[]): Pair[] {
  const byName = (members: Member[]) => new Map(members.map(({ name, json }) => [name, json]));
  const [old, fresh] = [byName(before), byName(after)];
  const stepTo = (name: string): string => (/^[a-z_]\w*$/i.test(name) ? `.${name}` : `[${JSON.stringify(name)}]`);
  return Array.from(new Set([...old.keys(), ...fresh.keys()]), (name) => [
    stepTo(name),
    old.get(name),
    fresh.get(name),
  ]);
}

/** Undefined stands for a value that is not there. */
export function* differences(
  before: string | undefined,
  after: string | undefined,
  path = "",
): Generator<Difference> {
  if (before === after) return;
  if (
    before === undefined ||
    after === undefined ||
    before[0] !== after[0] ||
    !(isObject(before) || isArray(before))
  ) {
    yield { path: path.replace(/^\./, ""), before, after };
    return;
  }
  for (const [step, old, fresh] of (isArray(before) ? pairItems : pairMembers)(
    membersOf(before),
    membersOf(after),
  )) {
    yield* differences(old, fresh, path + step);
  }
}
