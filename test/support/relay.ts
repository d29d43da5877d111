import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";

/** Passes requests on to a store, and keeps their paths and the size of their traffic. `lose` has it answer 503 to the next ones, after passing them on. */
export async function startRelay(target: string) {
  const relay = { url: "", paths: [] as string[], bytes: 0, lose: 0, meanwhile: async () => {} };
  const server = createServer(async (request, response) => {
    relay.paths.push(request.url);
    const sent = Buffer.concat(await request.toArray());
    const answer = await fetch(target + request.url, { method: "POST", body: sent });
    const body = Buffer.from(await answer.arrayBuffer());
    relay.bytes += sent.length + body.length;
    if (relay.lose > 0 && !request.url.endsWith(".get")) {
      relay.lose--;
      await relay.meanwhile();
      response.writeHead(503).end("no upstream");
    } else {
      response.writeHead(answer.status, { etag: answer.headers.get("etag") ?? "" }).end(body);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  relay.url = `http://127.0.0.1:${server.address().port}`;
  return relay;
}
