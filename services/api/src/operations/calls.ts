import { compareUtf8 } from "@statekeel/base";
import {
  type CallAppend,
  callChains,
  callRequestRows,
  chunksOf,
  coversPrincipal,
  holeRows,
  type Outcome,
  type PrincipalRow,
  principalRows,
  principalsAfter,
  requestKeyOf,
} from "@statekeel/machine";
import { type Call, Problem } from "@statekeel/schemas";
import { adoptIfInherited, sendToChain } from "../store/adoption.ts";
import type { Caller } from "../store/caller.ts";
import type { Handler } from "../store/handler.ts";
import { NEVER_LOCKED } from "../store/import-lock.ts";
import { expectOutcome } from "../store/outcomes.ts";
import { mayTake } from "../store/retried-chains.ts";
import { RetrySearch } from "../store/retry-search.ts";
import { Scan } from "../store/scan.ts";
import type { PartitionClient, Store } from "../store/store.ts";
import { type Chain, listChain, verifyChain } from "./chains.ts";
import { gather, limitOf, pageOf, type Sorted, sortKeyIn, stepFor } from "./paging.ts";

/** A principal's chain behind a barrier, with its row. */
async function chainOf(
  store: Store,
  principal: string,
  caller: Caller,
): Promise<Chain<Call> & { row: PrincipalRow | null }> {
  const [{ reader }, id] = [store.partition("calls", principal), store.ids.of(principal)];
  const { end, row } = await reader.barrier(principalRows.key(id), caller, (job) =>
    coversPrincipal(job, principal),
  );
  return { table: callChains, id, subject: principal, scan: new Scan(reader, end, caller), row };
}

/** Sends an append, and again with what it needs if it begins a wholly purged chain anew. */
async function sendAppend(
  store: Store,
  append: CallAppend,
  ageMs: bigint | undefined,
  caller: Caller,
): Promise<Outcome> {
  const { id, call } = append;
  const partition = store.partition("calls", call.principal);
  let outcome = await sendToChain(store, "calls", call.principal, append, caller);
  while (outcome.kind === "restart") {
    // A late repeat of the old chain's first call must not bring it back.
    const search = ageMs === undefined ? undefined : await RetrySearch.begin(partition, ageMs, caller);
    await search?.checkPurges(mayTake(search, id, call.ts));
    const chunks: string[] = [];
    const scan = new Scan(partition.reader, outcome.holedAt + 1, caller);
    for await (const some of scan.sortKeys(chunksOf(callChains, id))) chunks.push(...some);
    outcome = await partition.dispatcher.send({ ...append, restart: { chunks, holedAt: outcome.holedAt } }, caller);
  }
  return outcome;
}

export const appendCall: Handler<"calls.append"> = async (store, { call, request_age_ms }, caller) => {
  const { principal, seq } = call;
  const id = store.ids.ofPrincipal(principal);
  const append = { type: "call.append", id, requestKey: requestKeyOf(id, call.request_id), call } as const;
  const outcome = await sendAppend(store, append, request_age_ms, caller);
  if (outcome.kind === "fork") {
    store.metrics.forks.of().add();
    store.logger.warn(
      { ...caller.logFields, principal, seq },
      "fork: a different call was offered for a stored seq",
    );
    throw new Problem(
      "fork",
      `Another call is stored at "seq" ${seq}, and it stays. Use calls.record to share a chain.`,
      { ok: false, code: "fork" },
    );
  }
  if (outcome.kind === "purged") {
    throw new Problem("purged", `The call at "seq" ${seq} was purged, and its place cannot be filled.`, {
      ok: false,
      code: "purged",
    });
  }
  expectOutcome(outcome, "recorded");
  return { ok: true };
};

export const recordCall: Handler<"calls.record"> = async (
  store,
  { call: given, request_id = "", request_age_ms },
  caller,
) => {
  const call = given.request_id ? given : { ...given, request_id };
  const id = store.ids.ofPrincipal(call.principal);
  const requestKey = requestKeyOf(id, call.request_id);
  if (requestKey && request_age_ms !== undefined) {
    // A chain remembers a request for as long as it has the call.
    const search = await RetrySearch.begin(store.partition("calls", call.principal), request_age_ms, caller);
    if (!(await search.reader.row(callRequestRows.key(requestKey), caller, NEVER_LOCKED)))
      await search.checkPurges(mayTake(search, id, call.ts));
  }
  const outcome = await sendToChain(
    store,
    "calls",
    call.principal,
    { type: "call.record", id, requestKey, call },
    caller,
  );
  if (outcome.kind === "conflict") {
    throw new Problem("conflict", "The chain has reached the highest seq. Use another principal.", {
      ok: false,
      latest: outcome.latest,
    });
  }
  return expectOutcome(outcome, "recorded").call;
};

export const listCalls: Handler<"calls.list"> = async (store, input, caller) => {
  const { items, cursor } = await listChain(await chainOf(store, input.principal, caller), input);
  return { calls: items, cursor };
};

export const verifyCalls: Handler<"calls.verify"> = async (store, input, caller) => {
  await adoptIfInherited(store, "calls", input.principal, caller);
  for (let chain = await chainOf(store, input.principal, caller); ; ) {
    const verdict = await verifyChain(chain, chain.row?.chain.head ?? null, holeRows.key(chain.id));
    const restarts = chain.row?.ended.length ?? 0;
    // If the chain began again meanwhile, the walk has mixed two chains.
    chain = await chainOf(store, input.principal, caller);
    if ((chain.row?.ended.length ?? 0) === restarts)
      return { ...verdict, restarts: restarts > 0 ? BigInt(restarts) : undefined };
  }
};

export const listPrincipals: Handler<"calls.principals"> = async (store, input, caller) => {
  const limit = limitOf(input);
  const after = sortKeyIn("principals", input);
  const placed = (principal: string): Sorted<string> => ({ sortKey: principal, item: principal });
  const ownPrincipal = async (principal: string): Promise<Sorted<string>[]> => {
    const { row } = await chainOf(store, principal, caller);
    return row?.principal && (after === undefined || compareUtf8(principal, after) > 0) ? [placed(principal)] : [];
  };
  const principalsOn = async ({ reader }: PartitionClient): Promise<Sorted<string>[]> => {
    const scan = await Scan.begin(reader, caller, (job) => coversPrincipal(job, null));
    return gather(scan.sortKeys(principalsAfter(store.ids, after), stepFor(limit)), limit, caller, (names) =>
      names.map(placed),
    );
  };
  const found = caller.token.grants?.principals.map(ownPrincipal) ?? store.partitions("calls").map(principalsOn);
  const { items, cursor } = pageOf("principals", await Promise.all(found), limit);
  return { principals: items, cursor };
};
