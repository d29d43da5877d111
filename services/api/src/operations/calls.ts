import { compareUtf8 } from "@statekeel/base";
import {
  type Call,
  callChains,
  claimOf,
  coversPrincipal,
  holeRows,
  type Input,
  type Output,
  PRINCIPALS,
  Problem,
  principalRows,
} from "@statekeel/schemas";
import { checkFence } from "../archive/fence.ts";
import type { Caller } from "../store/caller.ts";
import type { Access, Store } from "../store/store.ts";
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

export async function appendCall(
  store: Store,
  { call }: Input<"calls.append">,
  caller: Caller,
): Promise<Output<"calls.append">> {
  const { principal, seq } = call;
  const id = store.principalId(principal);
  const outcome = await store
    .partition("calls", principal)
    .dispatcher.send({ type: "call.append", id, claim: claimOf(id, call.request_id), call }, caller);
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
  { call }: Input<"calls.record">,
  caller: Caller,
): Promise<Output<"calls.record">> {
  const id = store.principalId(call.principal);
  const outcome = await store
    .partition("calls", call.principal)
    .dispatcher.send({ type: "call.record", id, claim: claimOf(id, call.request_id), call }, caller);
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
  const row = await chain.reader.row(principalRows.key(chain.id), caller);
  checkFence(caller, (job) => coversPrincipal(job, input.principal));
  return verifyChain(
    chain,
    row?.chain.head ?? null,
    holeRows.key(chain.id),
    await chain.reader.end(caller),
    caller,
  );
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
