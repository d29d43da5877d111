// `npm run generate`: run it after a change to the table of operations.
import { writeFileSync } from "node:fs";
import { clientTable } from "./client-table.ts";

writeFileSync(new URL("../packages/client/src/operations.ts", import.meta.url), clientTable());
