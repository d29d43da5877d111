import { defineConfig } from "vitest/config";

const plugins = [
  {
    name: "avsc",
    transform: (json: string, id: string) => (id.endsWith(".avsc") ? `export default ${json}` : null),
  },
];

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      {
        plugins,
        test: { name: "unit", include: ["{schemas,packages/*,services/*}/test/**/*.test.ts"], testTimeout: 60_000 },
      },
      {
        plugins,
        test: {
          name: "system",
          include: ["test/**/*.test.ts"],
          exclude: ["test/faults/long/**"],
          globalSetup: "test/support/global-setup.ts",
          // Generous, because these bound a hang. No test measures speed.
          testTimeout: 180_000,
          hookTimeout: 180_000,
        },
      },
    ],
  },
});
