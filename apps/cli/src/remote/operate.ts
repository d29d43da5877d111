import { createInterface } from "node:readline/promises";
import { counted } from "@statekeel/base";
import type { Statekeel } from "@statekeel/client/core";
import { OPERATIONS, type OperationName } from "@statekeel/client/operations";
import { EXIT_CODES } from "../reporting.ts";
import { reserveStdin } from "../standard-input.ts";
import { printable } from "../terminal.ts";
import { bodyFrom } from "./body.ts";
import type { RemoteOptions } from "./commands.ts";
import { connectTo } from "./connect.ts";
import { formatSeconds, print } from "./print.ts";

type Answer = Record<string, unknown>;

async function confirmed(keel: Statekeel, name: OperationName, body: Answer): Promise<boolean> {
  const { purged, orphans } = (await keel.call(name, { ...body, dry_run: true } as never)) as Record<
    string,
    number
  >;
  const some = counted(purged as number, name === "state.purge" ? "key" : name.replace("s.purge", ""));
  const taken = body.keep_latest ? `the earlier versions of ${some}` : some;
  const where =
    name === "state.purge"
      ? `under ${printable(body.prefix as string)}${body.keep_latest ? "" : ", and all history there"}`
      : `from before ${formatSeconds(body.before as number)}`;
  const more = orphans === undefined ? "" : `, and ${counted(orphans, "event")} without a task`;
  process.stderr.write(`This erases ${taken} ${where}${more}. It cannot be undone. Go on? [y/N] `);
  for await (const line of createInterface({ input: process.stdin })) return /^y(es)?$/i.test(line.trim());
  process.stderr.write("\n");
  return false;
}

function exitCodeOf(answer: Answer): number {
  const refusal = [answer, ...((answer.results as Answer[]) ?? [])].find(({ ok }) => ok === false);
  return refusal ? (EXIT_CODES[refusal.code as string] ?? 1) : 0;
}

export async function operate(
  name: OperationName,
  args: string[],
  options: RemoteOptions & { yes?: boolean },
): Promise<number> {
  const { fields, record } = OPERATIONS[name];
  const body = await bodyFrom(fields, args, { ...options });
  const asks = name.endsWith(".purge") && !options.yes && !body.dry_run;
  if (asks) reserveStdin("the question that --yes would skip");
  const keel = connectTo(options);
  if (asks && !(await confirmed(keel, name, body))) {
    console.error("Nothing was purged. To purge without being asked, add --yes.");
    return 1;
  }
  const answer = (await keel.call(name, body as never, { raw: true })) as Answer;
  if (answer.unchanged) return 0;
  if (record && answer[record] === null)
    throw Object.assign(new Error(`There is no such ${record}.`), { code: "absent" });
  print(record ? answer[record] : answer, options.json ?? false);
  return exitCodeOf(answer);
}
