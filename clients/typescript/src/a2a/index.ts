export { TaskConflictError } from "./merge.ts";
export { StatekeelTaskStore, type StatekeelTaskStoreOptions } from "./task-store.ts";
