export * from "./budget.ts";
export * from "./incoming-request.ts";
export * from "./reservation.ts";
export * from "./server.ts";
