// `npm run generate`: run it after a change to the table of operations.
import { writeFileSync } from "node:fs";
import { clientTable } from "./client-table.ts";

writeFileSync(new URL("../clients/typescript/src/operations.ts", import.meta.url), clientTable());
