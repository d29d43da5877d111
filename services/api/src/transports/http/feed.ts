import { isDeepStrictEqual } from "node:util";
import { getOrCreate } from "@statekeel/base";
import { Budget, onClose } from "@statekeel/http";
import { checkFields, MIB, Problem, type Stream } from "@statekeel/schemas";
import type { FastifyInstance } from "fastify";
import { secretIn, type Tokens } from "../../access/authenticate.ts";
import type { Keyring } from "../../access/keyring.ts";
import type { Token } from "../../access/token.ts";
import { parseCursor, resumePointAt, START } from "../../operations/feed/cursor.ts";
import { filterOf, WATCH_QUERY } from "../../operations/feed/filter.ts";
import { Tail } from "../../operations/feed/tail.ts";
import { Watcher } from "../../operations/feed/watcher.ts";
import type { Service } from "../../service.ts";
import { NEVER_LOCKED } from "../../store/import-lock.ts";
import { ownTask } from "../../store/task-owners.ts";
import { queryOf } from "./query.ts";

const WATCHERS_MAX = 10_000;
const CATCH_UP_BYTES = 96 * MIB;
const CHECK_MS = 500;
const CHECKS_PER_BEAT = 10;

/** Whether a request's token is still the one that it was admitted with. */
function stillHolds(tokens: Tokens | undefined, header: string | undefined, token: Token): () => boolean {
  let seen: Keyring | undefined;
  let holds = true;
  return () => {
    if (!tokens || !holds || tokens.value === seen) return holds;
    seen = tokens.value;
    holds = isDeepStrictEqual(seen.find(secretIn(header) ?? ""), token);
    return holds;
  };
}

/** `GET /v1/watch`. */
export function serveFeed(server: FastifyInstance, service: Service): void {
  const { tokens, telemetry } = service.options;
  const watchers = new Map<Watcher, Token>();
  const tails = new Map<Stream, Tail[]>();
  const budget = new Budget(CATCH_UP_BYTES);
  const gauge = telemetry.metrics.watchers.of();
  let checks = 0;
  let closing = false;

  const checkAll = (): void => {
    checks++;
    let turn = 0;
    for (const watcher of watchers.keys()) {
      watcher.check();
      // In turns, so that a thousand heartbeats hold up no change.
      if (turn++ % CHECKS_PER_BEAT === checks % CHECKS_PER_BEAT) watcher.beat();
    }
  };

  setInterval(checkAll, CHECK_MS).unref();
  server.addHook("preClose", async () => {
    closing = true;
    for (const watcher of watchers.keys()) watcher.end();
  });

  server.get("/v1/watch", { exposeHeadRoute: false }, async ({ url, headers }, reply) => {
    const { caller } = service.admit(reply);
    const { token } = caller;
    const query = checkFields(WATCH_QUERY, queryOf(url, Object.keys(WATCH_QUERY.shape)));
    const store = await service.opened(caller);
    const filter = filterOf(store, query, token);
    if (query.task_id !== undefined) await ownTask(store, query.task_id, caller);

    const { stream } = filter;
    const streamTails = getOrCreate(tails, stream, () =>
      store.partitions(stream).map(({ reader }) => new Tail(store, reader)),
    );
    const readers = streamTails.map(({ reader }) => reader);
    const ends = await Promise.all(readers.map((reader) => reader.end(caller, NEVER_LOCKED)));
    const cursor = headers["last-event-id"];
    const resumePoints = await (cursor
      ? parseCursor(String(cursor), store.identity, stream, readers, ends, caller)
      : Promise.all(
          readers.map((reader, at) =>
            query.from === "start" ? START : resumePointAt(reader, ends[at] as number, caller),
          ),
        ));

    if (closing || caller.hungUp) throw new Problem("unavailable", "This server is stopping. Try again.");
    const isFull =
      watchers.size >= WATCHERS_MAX / 2 &&
      [...watchers.values()].filter(({ name }) => name === token.name).length >= WATCHERS_MAX - watchers.size;
    if (isFull) throw new Problem("overloaded", "This server has too many watchers. Close some, or add a replica.");

    const { raw } = reply.hijack();
    raw.writeHead(200, {
      "content-type": "text/event-stream",
      "cache-control": "no-store, no-transform",
      "x-accel-buffering": "no",
    });
    const watch = {
      store,
      tails: streamTails,
      filter,
      share: budget.share(token.name),
      isAllowed: stillHolds(tokens, headers.authorization, token),
    };
    const watcher = new Watcher(watch, raw, resumePoints, ends);
    gauge.value = watchers.set(watcher, token).size;
    onClose(reply.request.raw, raw, () => {
      watcher.end();
      watchers.delete(watcher);
      gauge.value = watchers.size;
    });
    return reply;
  });
}
