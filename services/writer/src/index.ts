export * from "./commands.ts";
export * from "./endpoint.ts";
export { type LinkSecrets, memberKey, newLinkKey } from "./link-keys.ts";
export * from "./remote.ts";
export { dueEntries } from "./rules/purge.ts";
export * from "./writer.ts";
