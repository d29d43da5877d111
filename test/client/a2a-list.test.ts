import { RequestMalformedError } from "@a2a-js/sdk/errors";
import { DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import fc from "fast-check";
import { expect, test } from "vitest";
import { artifact, caller, message, replicas, request, status, task } from "./a2a-support.ts";

const time = (ms) => new Date(1_800_000_000_000 + ms).toISOString();
const maybe = (values) => fc.option(values, { nil: undefined, freq: 2 });
// One second holds more tasks than a step reads, and some tasks share a millisecond.
const offsets = fc.oneof(
  fc.nat(20_000),
  fc.nat(99).map((n) => 5000 + n * 10),
);

async function pagesOf(store, params) {
  const handler = new DefaultRequestHandler({}, store, {});
  const pages = [];
  let pageToken = "";
  do {
    const page = await handler.listTasks(request({ ...params, pageToken }), caller());
    pageToken = page.nextPageToken;
    pages.push({ ...page, nextPageToken: pageToken !== "" });
  } while (pageToken);
  return pages;
}

test("lists as InMemoryTaskStore does, but with an inclusive time", async () => {
  const { a, b } = await replicas();
  const memory = new InMemoryTaskStore();
  const shapes = fc.tuple(offsets, fc.constantFrom("WORKING", "COMPLETED"), fc.constantFrom("x", "y/z"), fc.nat(9));
  await Promise.all(
    fc.sample(shapes, { seed: 1, numRuns: 260 }).map(async ([ms, state, contextId, owner], n) => {
      const saved = {
        ...task(String((n * 7919) % 1000), state, { contextId }),
        status: status(state, time(ms)),
        history: [message("1"), message("2")],
        artifacts: [artifact("out", "text")],
      };
      for (const store of [a, memory]) await store.save(saved, caller(owner ? "ann" : "bob"));
    }),
  );
  const queries = fc.record({
    contextId: fc.constantFrom("", "", "x", "y/z", "none"),
    status: fc.constantFrom(0, 0, 2, 3),
    pageSize: fc.option(fc.integer({ min: 4, max: 100 }), { nil: undefined }),
    historyLength: maybe(fc.nat(3)),
    includeArtifacts: maybe(fc.boolean()),
    since: maybe(offsets),
  });
  const agrees = async ({ since, ...params }) => {
    const from = (shift) => ({
      ...params,
      statusTimestampAfter: since === undefined ? since : time(since + shift),
    });
    expect(await pagesOf(b, from(0))).toEqual(await pagesOf(memory, from(-1)));
  };
  const examples = [[{ pageSize: 1, since: 17_500 }], [{ pageSize: 7, since: 5500 }], [{ since: 5000 }]];
  await fc.assert(fc.asyncProperty(queries, agrees), { seed: 1, numRuns: 60, examples });

  const forged = Buffer.from('[1,"t","?",0,0]').toString("base64url");
  for (const bad of [{ pageToken: "?" }, { pageToken: forged }, { pageSize: 0 }, { statusTimestampAfter: "soon" }])
    await expect(b.list(request(bad), caller())).rejects.toThrow(RequestMalformedError);
});
