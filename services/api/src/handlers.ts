import type { OperationName } from "@statekeel/schemas";
import { appendCall, listCalls, listPrincipals, recordCall, verifyCalls } from "./operations/calls.ts";
import { appendEvent, listEvents, verifyEvents } from "./operations/events.ts";
import { purgeCalls } from "./operations/purges/calls.ts";
import { listPurges } from "./operations/purges/list.ts";
import { purgeState } from "./operations/purges/state.ts";
import { purgeTasks } from "./operations/purges/tasks.ts";
import { runBatch } from "./operations/state-batch.ts";
import { browseState } from "./operations/state-browse.ts";
import { listState } from "./operations/state-list.ts";
import { getState, stateHistory } from "./operations/state-read.ts";
import { commitState, deleteState, patchState, putState } from "./operations/state-write.ts";
import { rebuildStore, storeStatus } from "./operations/store.ts";
import { listTasks } from "./operations/task-list.ts";
import { getTask } from "./operations/task-read.ts";
import { patchTask, putTask } from "./operations/task-write.ts";
import type { Handler } from "./store/handler.ts";

export const HANDLERS: { [Name in OperationName]: Handler<Name> } = {
  "state.put": putState,
  "state.patch": patchState,
  "state.get": getState,
  "state.list": listState,
  "state.browse": browseState,
  "state.delete": deleteState,
  "state.history": stateHistory,
  "state.batch": runBatch,
  "state.commit": commitState,
  "state.purge": purgeState,
  "tasks.put": putTask,
  "tasks.patch": patchTask,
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
