export * from "./instruments.ts";
export * from "./metrics.ts";
export * from "./telemetry.ts";
export * from "./trace.ts";
