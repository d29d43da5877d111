export * from "./commands.ts";
export * from "./endpoint.ts";
export { type LinkSecrets, memberKey, newLinkKey } from "./link-keys.ts";
export * from "./remote.ts";
export { type Cutoff, dueEntries, isTaskDue } from "./rules/purge.ts";
export { answerAround, firstAnswer } from "./rules/repeats.ts";
export { emptyPurge } from "./rules/victims.ts";
export * from "./writer.ts";
