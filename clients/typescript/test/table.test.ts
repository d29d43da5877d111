import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { clientTable } from "../../../scripts/client-table.ts";

test("the client's table is the server's; if not, run npm run generate", () => {
  expect(readFileSync(new URL("../src/operations.ts", import.meta.url), "utf8")).toBe(clientTable());
});
