export * from "./budget.ts";
export * from "./claim.ts";
export * from "./intake.ts";
export * from "./server.ts";
