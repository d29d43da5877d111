import { createParser, type EventSourceMessage } from "eventsource-parser";

/** Server-Sent Events with JSON data, whole ones only. The feed's heartbeat has an id and no data. */
export async function* parseEvents(
  body: AsyncIterable<Uint8Array>,
): AsyncGenerator<{ id: string; data: string | undefined }> {
  const events: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (event) => events.push(event) });
  const decoder = new TextDecoder();
  let last = "";
  for await (const chunk of body) {
    const text = last + decoder.decode(chunk, { stream: true });
    // The parser drops an event without data, so each gets an empty data line. Its `onId` needs Node 22.
    parser.feed(text.replaceAll("\n\n", "\ndata:\n\n").slice(last.length));
    last = text.slice(-1);
    for (const { id = "", data } of events.splice(0))
      if (id || data) yield { id, data: data.trimEnd() || undefined };
  }
}
