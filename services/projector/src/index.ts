export * from "./projector.ts";
