import { CLOCK_HISTORY, type Correction } from "@statekeel/schemas";
import type { StoreTime } from "@statekeel/writer";
import type { Caller } from "./caller.ts";
import type { Reader } from "./reader.ts";
import type { Access } from "./store.ts";

/** An API's own clock decides nothing. The time is the writer's, which checks its clock against the log and Redis. */
export async function timeIn({ dispatcher }: Access, caller: Caller): Promise<StoreTime> {
  const outcome = await dispatcher.send({ type: "clock.read" }, caller);
  if (outcome.kind !== "time") throw new Error(`bug: a writer answered ${outcome.kind} where the time was due`);
  return outcome;
}

/** For `correctedTime`, through which every time of the store's own must go before it is shown or compared. */
export async function correctionsIn(reader: Reader, caller: Caller): Promise<Correction[]> {
  return (await reader.row(CLOCK_HISTORY, caller))?.corrections ?? [];
}
