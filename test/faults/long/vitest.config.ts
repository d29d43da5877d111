import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/faults/long/*.test.ts"],
    fileParallelism: false,
    bail: 1,
    testTimeout: 0,
    hookTimeout: 120_000,
    disableConsoleIntercept: true,
  },
});
