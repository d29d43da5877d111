import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Statekeel } from "@statekeel/client";
import { BIN, type Server, startServer } from "../test/servers/statekeel.ts";
import { makeCertificates } from "../test/support/certificates.ts";
import type { User } from "./measure.ts";
import { StateTables } from "./peers/state-tables.ts";
import type { Rig } from "./rig.ts";
import { postgresTasks, statekeelTasks, taskUser } from "./users/a2a.ts";
import type { Route } from "./users/agent.ts";
import { Agent, many, overHttp, overMcp, overRest } from "./users/agent.ts";
import { Gateway } from "./users/gateway.ts";
import { postgresSaver, saverUser, statekeelSaver } from "./users/langgraph.ts";
import { clientCaller, driverCallers } from "./users/libraries.ts";
import { Wire } from "./wire.ts";

/** Users of each contestant. Ours come first. */
export type Race = () => Promise<Record<string, User[]>>;

type Step = "put" | "get" | "putAndGet";

const agents = (count: number, step: Step, route: () => Route, bytes?: number) =>
  many(count, () => new Agent(route(), bytes).as(step));

async function allOf<T>(pending: Record<string, Promise<T>>): Promise<Record<string, T>> {
  return Object.fromEntries(
    await Promise.all(Object.entries(pending).map(async ([name, value]) => [name, await value])),
  );
}

/** `extra` takes the servers that a race starts for itself. */
export function racesOn(rig: Rig, ours: Server, extra: Server[]): Record<string, Race> {
  const { pooled, grouped, nats } = rig.ports;
  const everyone = { Statekeel: ours.port, PostgreSQL: pooled, NATS: nats, "group commit": grouped };
  const { "group commit": _, ...plain } = everyone;
  const two = { Statekeel: ours.port, PostgreSQL: pooled };

  const among =
    (ports: Record<string, number>, users: (port: number) => Promise<User[]>): Race =>
    () =>
      allOf(Object.fromEntries(Object.entries(ports).map(([name, port]) => [name, users(port)])));
  const http = (count: number, step: Step, bytes?: number, reconnect?: boolean) => (port: number) =>
    agents(count, step, () => overHttp(new Wire(port, { reconnect })), bytes);
  const gateways = (kind: "tasks" | "events" | "calls") =>
    among(two, (port) => many(64, () => new Gateway(port).as(kind)));
  const besideHttp =
    (step: Step, route: () => Promise<() => Route>): Race =>
    async () =>
      allOf({ Statekeel: agents(64, step, await route()), "our HTTP": http(64, step)(ours.port) });
  const started = async (flags: string[]) => extra[extra.push(await startServer(flags, {}, ours.bin)) - 1];

  const library =
    (callers: number, batch: number): Race =>
    () => {
      const [keel, tables] = [new Statekeel({ url: ours.url }), new StateTables(rig.postgres.url)];
      return allOf({
        Statekeel: many(callers, () => clientCaller(keel)),
        pg: many(callers / batch, () => driverCallers(tables, batch)),
      });
    };
  const savers =
    (count: number): Race =>
    async () => {
      const [saver, peer] = [await statekeelSaver(ours.url), await postgresSaver(rig.postgres.url)];
      return allOf({
        Statekeel: many(count, () => saverUser(saver)),
        PostgresSaver: many(count, () => saverUser(peer)),
      });
    };
  const taskStores =
    (count: number): Race =>
    async () => {
      const [store, peer] = [await statekeelTasks(ours.url), await postgresTasks(rig.postgres.url)];
      return allOf({
        Statekeel: many(count, () => taskUser(store)),
        DatabaseTaskStore: many(count, () => taskUser(peer)),
      });
    };

  return {
    "put, 1 client": among(plain, http(1, "put")),
    "put, 64 clients": among(everyone, http(64, "put")),
    "put, 256 clients": among(everyone, http(256, "put")),
    "get, 64 clients": among(everyone, http(64, "get")),
    "put, a new connection each time": among(plain, http(64, "put", 1024, true)),
    "put and then get": among(plain, http(64, "putAndGet")),
    "put of 100 bytes": among(plain, http(64, "put", 100)),
    "put of 64 KiB, 16 clients": among(plain, http(16, "put", 65_536)),
    "put of 4 MiB, 4 clients": among(two, http(4, "put", 4 * 2 ** 20)),
    "task put": gateways("tasks"),
    "event append": gateways("events"),
    "call append": gateways("calls"),
    "client library, 64 callers": library(64, 1),
    "client library, 1,000 callers": library(1000, 100),
    "LangGraph, 1 thread": savers(1),
    "LangGraph, 64 threads": savers(64),
    "A2A, 1 task": taskStores(1),
    "A2A, 64 tasks": taskStores(64),
    "MCP put": besideHttp("put", async () => () => overMcp(new Wire(ours.port))),
    "MCP get": besideHttp("get", async () => () => overMcp(new Wire(ours.port))),
    "REST put": besideHttp("put", async () => () => overRest(new Wire(ours.port))),
    "REST get": besideHttp("get", async () => () => overRest(new Wire(ours.port))),
    "put, roles in three processes": besideHttp("put", async () => {
      const place = rig.newPlace();
      const [api] = await Promise.all(
        ["api", "writer", "projector"].map((role) => started([...place, "--role", role])),
      );
      return () => overHttp(new Wire(api.port));
    }),
    "put, embedded": besideHttp("put", async () => {
      const { port } = await started(["--data", rig.newFolder()]);
      return () => overHttp(new Wire(port));
    }),
    "put, TLS with a token": besideHttp("put", async () => {
      const folder = rig.newFolder();
      const { ca, cert, key } = makeCertificates(folder);
      const tokens = ["--tokens", join(folder, "tokens.json")];
      const create = [
        BIN,
        "token",
        "create",
        ...tokens,
        "--name",
        "agent",
        "--access",
        "write",
        "--prefix",
        "bench",
      ];
      const token = String(execFileSync(process.execPath, create)).trim();
      const { port } = await started([...rig.newPlace(), ...tokens, "--tls-cert", cert, "--tls-key", key]);
      return () => overHttp(new Wire(port, { ca: readFileSync(ca), token }));
    }),
  };
}
