/** The feed's Server-Sent Events. Whole ones only: one that is cut short comes again on the next connection. */
export async function* eventsIn(
  body: AsyncIterable<Uint8Array>,
): AsyncGenerator<{ id: string; data: string | undefined }> {
  let unfinished = "";
  let event = { id: "", data: undefined as string | undefined };
  const decoder = new TextDecoder();
  for await (const chunk of body) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() as string;
    for (const line of lines) {
      if (line.startsWith("id: ")) event.id = line.slice(4);
      else if (line.startsWith("data: ")) event.data = line.slice(6);
      if (line !== "" || event.id === "") continue;
      yield event;
      event = { id: "", data: undefined };
    }
  }
}
