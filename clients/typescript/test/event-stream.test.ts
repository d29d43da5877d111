import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { parseEvents } from "../src/event-stream.ts";

function read(text: string, chunkBytes: number) {
  const bytes = Buffer.from(text);
  const chunks = Array.from({ length: Math.ceil(bytes.length / chunkBytes) }, (_, n) =>
    bytes.subarray(n * chunkBytes, (n + 1) * chunkBytes),
  );
  return Readable.from(parseEvents(Readable.from(chunks))).toArray();
}

test("heartbeats and whole changes come out, wherever the chunks end", async () => {
  const feed = 'id: 1\n\nid: 2\ndata: "é🙂"\n\n: a comment\n\n: heartbeat\nid: 3\n\nid: 4\ndata: "cut short"\n';
  for (let chunkBytes = 1; chunkBytes <= feed.length + 4; chunkBytes++)
    expect(await read(feed, chunkBytes)).toEqual([{ id: "1" }, { id: "2", data: '"é🙂"' }, { id: "3" }]);
});

test("a large event in small chunks is not scanned again for each", async () => {
  // Scanning it again would read 2 TB, and run into the test's timeout.
  const size = 32 * 2 ** 20;
  const [{ data }] = await read(`id: 1\ndata: ${"x".repeat(size)}\n\n`, 256);
  expect(data.length).toBe(size);
});
