import type { Http } from "../../support/http.ts";
import type { Contents } from "../history.ts";

/** One kind of client. It notes what it asks and is told, and leaves the judging to the checkers. */
export interface Client {
  /** One round, of as many as there is time for. */
  act(): Promise<void>;
  /** What it does once the faults are over, before the store is read. */
  settle?(http: Http): Promise<void>;
  /** Reads what it left in the store. */
  read?(http: Http): Promise<Contents>;
}

/** Seconds in 2100, which no purge or retention rule reaches. */
export const AHEAD = 4_102_444_800;
/** The time of what is there to be purged, by `PURGE` or by retention if that comes first. */
export const ANCIENT = 1000;
export const PURGE = { before: 2000 };

export const put = (key: string, seq: number, state: unknown = seq) => ({ key, seq, state: { state } });

export const keysUnder = async (http: Http, prefix: string): Promise<{ key: string; seq: number }[]> =>
  (await http.ok("state.list", { prefix })).keys;
