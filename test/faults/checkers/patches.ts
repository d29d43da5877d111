import type { History, Patching } from "../history.ts";

function faultsOfList(patchings: Patching[], stored: string[]): string[] {
  const sent = new Set(patchings.map(({ note }) => note));
  const named = (note: string) => note.split(" ")[0];
  const faults = stored.flatMap((note, at) => {
    if (!sent.has(note)) return `has a note at ${at} that nobody sent`;
    return stored.indexOf(note) < at ? `has ${named(note)} twice` : [];
  });
  for (const { note, place, outcome, saw, start } of patchings) {
    if (note && outcome === "ok" && stored[place] !== note) faults.push(`lacks ${named(note)} at ${place}`);
    if (saw?.some((seen, at) => seen !== stored[at])) faults.push("was read as it never was");
    if (saw && patchings.some((patch) => patch.end < start && patch.place >= saw.length))
      faults.push("was read without a note that had been acknowledged");
  }
  return faults;
}

/** An acknowledged patch is where its seq says, and no patch applies twice. Each read gives a list's beginning. */
export function eachPatchAppliesOnce({ patchings = [], rebuilt }: History): string[] {
  return [...new Set(patchings.map(({ list }) => list))].flatMap((name) =>
    faultsOfList(
      patchings.filter(({ list }) => list === name),
      rebuilt[name] ?? [],
    ).map((fault) => `${name} ${fault}`),
  );
}
