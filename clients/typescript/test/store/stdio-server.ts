import { writeFileSync } from "node:fs";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { Shelf, shelfTools } from "./shelf.ts";

if (process.env.PID_FILE) writeFileSync(process.env.PID_FILE, String(process.pid));
const shelf = new Shelf();
serveStdio(() => shelfTools(shelf));
