import { compareUtf8 } from "@statekeel/base";
import {
  type Call,
  callChains,
  claimOf,
  claimRows,
  coversPrincipal,
  holeRows,
  type Input,
  type Output,
  PRINCIPALS,
  type PrincipalRow,
  Problem,
  principalRows,
} from "@statekeel/schemas";
import type { CallAppend, Outcome } from "@statekeel/writer";
import { checkFence } from "../archive/fence.ts";
import { mayTake } from "../repeats/chains.ts";
import { Search } from "../repeats/late.ts";
import type { Caller } from "../store/caller.ts";
import type { Access, Store } from "../store/store.ts";
import { adoptIfInherited, sendToChain } from "./adoption.ts";
import { type Chain, listChain, verifyChain } from "./chains.ts";
import { expectOutcome } from "./outcomes.ts";
import type { Placed } from "./paging.ts";
import { gather, JUST_AFTER, limitOf, memberSteps, pageOf, placeOf, stepFor } from "./paging.ts";

function chainOf(store: Store, principal: string): Chain<Call> {
  return {
    table: callChains,
    reader: store.partition("calls", principal).reader,
    id: store.idOf(principal),
    subject: principal,
  };
}

/** Sends an append, and again with what it needs if it begins a wholly purged chain anew. */
async function sendAppend(
  store: Store,
  append: CallAppend,
  ageMs: bigint | undefined,
  caller: Caller,
): Promise<Outcome> {
  const { id, call } = append;
  const access = store.partition("calls", call.principal);
  let outcome = await sendToChain(store, "calls", call.principal, append, caller);
  while (outcome.kind === "restart") {
    // A late repeat of the old chain's first call must not bring it back.
    const search = ageMs === undefined ? undefined : await Search.begin(access, ageMs, caller);
    await search?.checkPurges(mayTake(search, id, call.ts));
    const chunks: string[] = [];
    const range = { prefix: callChains.chunks.key(id) };
    for await (const some of memberSteps(access.reader, range, outcome.holedAt + 1, caller)) chunks.push(...some);
    outcome = await access.dispatcher.send({ ...append, restart: { chunks, holedAt: outcome.holedAt } }, caller);
  }
  return outcome;
}

export async function appendCall(
  store: Store,
  { call, request_age_ms }: Input<"calls.append">,
  caller: Caller,
): Promise<Output<"calls.append">> {
  const { principal, seq } = call;
  const id = store.principalId(principal);
  const append = { type: "call.append", id, claim: claimOf(id, call.request_id), call } as const;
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
}

export async function recordCall(
  store: Store,
  { call: given, request_id = "", request_age_ms }: Input<"calls.record">,
  caller: Caller,
): Promise<Output<"calls.record">> {
  const call = given.request_id ? given : { ...given, request_id };
  const id = store.principalId(call.principal);
  const claim = claimOf(id, call.request_id);
  if (claim && request_age_ms !== undefined) {
    // A chain remembers a request for as long as it has the call.
    const search = await Search.begin(store.partition("calls", call.principal), request_age_ms, caller);
    if (!(await search.reader.row(claimRows.key(claim), caller)))
      await search.checkPurges(mayTake(search, id, call.ts));
  }
  const outcome = await sendToChain(
    store,
    "calls",
    call.principal,
    { type: "call.record", id, claim, call },
    caller,
  );
  if (outcome.kind === "conflict") {
    throw new Problem("conflict", "The chain has reached the highest seq. Use another principal.", {
      ok: false,
      latest: outcome.latest,
    });
  }
  return expectOutcome(outcome, "recorded").call;
}

export async function listCalls(
  store: Store,
  input: Input<"calls.list">,
  caller: Caller,
): Promise<Output<"calls.list">> {
  const { items, cursor } = await listChain(chainOf(store, input.principal), input, caller);
  checkFence(caller, (job) => coversPrincipal(job, input.principal));
  return { calls: items, cursor };
}

export async function verifyCalls(
  store: Store,
  input: Input<"calls.verify">,
  caller: Caller,
): Promise<Output<"calls.verify">> {
  const chain = chainOf(store, input.principal);
  const readRow = (): Promise<PrincipalRow | null> => chain.reader.row(principalRows.key(chain.id), caller);
  await adoptIfInherited(store, "calls", input.principal, caller);
  for (let row = await readRow(); ; ) {
    checkFence(caller, (job) => coversPrincipal(job, input.principal));
    const verdict = await verifyChain(
      chain,
      row?.chain.head ?? null,
      holeRows.key(chain.id),
      await chain.reader.end(caller),
      caller,
    );
    const restarts = row?.ended.length ?? 0;
    // If the chain began again meanwhile, the walk has mixed two chains.
    row = await readRow();
    if ((row?.ended.length ?? 0) === restarts)
      return { ...verdict, restarts: restarts > 0 ? BigInt(restarts) : undefined };
  }
}

export async function listPrincipals(
  store: Store,
  input: Input<"calls.principals">,
  caller: Caller,
): Promise<Output<"calls.principals">> {
  const limit = limitOf(input);
  const after = placeOf("principals", input);
  const range = { prefix: PRINCIPALS, from: after === undefined ? "" : after + JUST_AFTER };
  const ownPrincipal = async (principal: string): Promise<Placed<string>[]> => {
    const { reader, id } = chainOf(store, principal);
    const listed =
      compareUtf8(principal, range.from) >= 0 && (await reader.row(principalRows.key(id), caller))?.principal;
    return listed ? [{ place: principal, item: principal }] : [];
  };
  const principalsOn = async ({ reader }: Access): Promise<Placed<string>[]> => {
    const steps = memberSteps(reader, range, await reader.end(caller), caller, stepFor(limit));
    return gather(steps, limit, caller, (principals) =>
      principals.map((principal) => ({ place: principal, item: principal })),
    );
  };
  const found = caller.token.scope?.principals.map(ownPrincipal) ?? store.partitions("calls").map(principalsOn);
  const { items, cursor } = pageOf("principals", await Promise.all(found), limit);
  checkFence(caller, (job) =>
    (caller.token.scope?.principals ?? [null]).some((principal) => coversPrincipal(job, principal)),
  );
  return { principals: items, cursor };
}
