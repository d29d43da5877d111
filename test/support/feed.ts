import { once } from "node:events";
import { get } from "node:http";
import { onTestFinished } from "vitest";
import { until } from "../servers/process.ts";
import type { Http } from "./http.ts";

/** A watcher that reads the feed's own bytes. It resolves once it has its first cursor, or with the refusal. */
export async function openFeed({ url, headers }: Http, query: string, cursor?: string) {
  const request = get(`${url}/v1/watch?${query}`, {
    headers: { ...headers, ...(cursor && { "last-event-id": cursor }) },
  });
  onTestFinished(() => void request.destroy());
  const [response] = await once(request, "response");
  const feed = {
    response,
    status: response.statusCode,
    cursor: "",
    changes: [],
    ended: new Promise((resolve) => response.on("error", () => {}).on("close", resolve)),
    has: (count: number) =>
      until(
        () => `the feed had ${count} changes, not ${feed.changes.length}`,
        () => feed.changes.length >= count && feed.changes,
      ),
  };
  let text = "";
  response.setEncoding("utf8").on("data", (chunk) => {
    const events = (text + chunk).split("\n\n");
    text = events.pop();
    for (const event of events) {
      feed.cursor = /^id: (.*)/m.exec(event)[1];
      const [, data] = event.split("\ndata: ");
      if (data) feed.changes.push({ ...JSON.parse(data), cursor: feed.cursor });
    }
  });
  if (feed.status === 200) await until("the feed gave a cursor", () => feed.cursor);
  return feed;
}
