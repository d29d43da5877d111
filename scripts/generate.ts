// `npm run generate`: run it after a change to the table of operations or to an Avro schema.
import { writeFileSync } from "node:fs";
import { clientTable } from "./client-table.ts";
import { recordTypes } from "./record-types.ts";

writeFileSync(new URL("../clients/typescript/src/operations.ts", import.meta.url), clientTable());
writeFileSync(new URL("../schemas/src/records.ts", import.meta.url), recordTypes());
