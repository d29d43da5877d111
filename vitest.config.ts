import { defineConfig } from "vitest/config";

const plugins = [
  {
    name: "avsc",
    transform: (json: string, id: string) => (id.endsWith(".avsc") ? `export default ${json}` : null),
  },
];

/** The client is tested from its source, as the other workspaces are. */
const ssr = { resolve: { conditions: ["statekeel-source", "node", "import"] } };

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      {
        plugins,
        ssr,
        test: {
          name: "unit",
          include: [
            "{schemas,packages/*,services/*,apps/*,clients/*}/test/**/*.test.ts",
            "test/simulation/*.test.ts",
          ],
          testTimeout: 60_000,
        },
      },
      {
        plugins,
        ssr,
        test: {
          name: "system",
          include: ["test/**/*.test.ts"],
          exclude: ["test/faults/long/**", "test/simulation/**"],
          globalSetup: "test/support/global-setup.ts",
          // Generous, because these bound a hang. No test measures speed.
          testTimeout: 180_000,
          hookTimeout: 180_000,
        },
      },
    ],
  },
});
