import type { Input, OperationName, Output } from "@statekeel/schemas";
import type { Caller } from "../store/caller.ts";
import type { Store } from "../store/store.ts";
import { appendCall, listCalls, listPrincipals, recordCall, verifyCalls } from "./calls.ts";
import { appendEvent, listEvents, verifyEvents } from "./events.ts";
import { purgeCalls } from "./purges/calls.ts";
import { listPurges } from "./purges/list.ts";
import { purgeState } from "./purges/state.ts";
import { purgeTasks } from "./purges/tasks.ts";
import { runBatch } from "./state-batch.ts";
import { browseState } from "./state-browse.ts";
import { listState } from "./state-list.ts";
import { getState, stateHistory } from "./state-read.ts";
import { commitState, deleteState, putState } from "./state-write.ts";
import { rebuildStore, storeStatus } from "./store.ts";
import { getTask, listTasks, putTask } from "./tasks.ts";

/** Rejects with a `Problem` for any outcome but success. */
type Handler<Name extends OperationName> = (
  store: Store,
  input: Input<Name>,
  caller: Caller,
) => Promise<Output<Name>>;

export const HANDLERS: { [Name in OperationName]: Handler<Name> } = {
  "state.put": putState,
  "state.get": getState,
  "state.list": listState,
  "state.browse": browseState,
  "state.delete": deleteState,
  "state.history": stateHistory,
  "state.batch": runBatch,
  "state.commit": commitState,
  "state.purge": purgeState,
  "tasks.put": putTask,
  "tasks.get": getTask,
  "tasks.list": listTasks,
  "tasks.purge": purgeTasks,
  "events.append": appendEvent,
  "events.list": listEvents,
  "events.verify": verifyEvents,
  "calls.append": appendCall,
  "calls.record": recordCall,
  "calls.list": listCalls,
  "calls.principals": listPrincipals,
  "calls.verify": verifyCalls,
  "calls.purge": purgeCalls,
  "purges.list": listPurges,
  "store.status": storeStatus,
  "store.rebuild": rebuildStore,
};
