import type { Log } from "@statekeel/log";
import type { Identity } from "@statekeel/schemas";
import type { Views } from "@statekeel/views";

/** A log, and its views. */
export interface Storage {
  identity: Identity;
  log: Log;
  views: Views;
}
