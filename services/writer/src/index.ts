export * from "./commands.ts";
export * from "./endpoint.ts";
export * from "./remote.ts";
export * from "./writer.ts";
