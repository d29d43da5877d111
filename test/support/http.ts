import { getGlobalDispatcher } from "undici";

/** Calls a store as any client would. A body may be an object, or text or bytes to send as they are. */
export class Http {
  constructor(
    readonly url: string,
    readonly headers = {},
    readonly timeoutMs = 120_000,
  ) {}

  async send(method, path, body?, headers = {}) {
    const bytes =
      body === undefined || typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body);
    const response = await getGlobalDispatcher().request({
      origin: this.url,
      method,
      path,
      body: bytes,
      headersTimeout: this.timeoutMs,
      headers: { ...this.headers, ...headers },
    });
    const text = Buffer.from(await response.body.arrayBuffer()).toString();
    return {
      status: response.statusCode,
      headers: response.headers,
      text,
      revision: (response.headers.etag as string | undefined)?.slice(1, -1),
      get body() {
        return JSON.parse(text);
      },
    };
  }

  call(name, body, headers?) {
    return this.send("POST", `/v1/${name}`, body, headers);
  }

  /** The body of an answer that must be a success. */
  async ok(name, body) {
    const answer = await this.call(name, body);
    if (answer.status !== 200) throw new Error(`${name} answered ${answer.status}: ${answer.text}`);
    return answer.body;
  }

  put(key, seq, state: unknown = `${key}@${seq}`, more = {}) {
    return this.call("state.put", { key, seq, state: { state }, ...more });
  }

  /** The envelope's state, or undefined for a 404. */
  async stateOf(key, more = {}) {
    const answer = await this.call("state.get", { key, ...more });
    if (answer.status === 404) return undefined;
    if (answer.status !== 200) throw new Error(`state.get answered ${answer.status}: ${answer.text}`);
    return answer.body.state;
  }

  /** Every page of a list. */
  async pages(name, body) {
    const pages = [await this.ok(name, body)];
    while (pages.at(-1).cursor) pages.push(await this.ok(name, { ...body, cursor: pages.at(-1).cursor }));
    return pages;
  }
}

export const range = (count: number, from = 0) => Array.from({ length: count }, (_, index) => from + index);

/** Runs `work` on each item, `width` at a time. */
export async function inParallel<T>(items: T[], work: (item: T) => Promise<unknown>, width = 32): Promise<void> {
  const queue = items.values();
  await Promise.all(
    range(width).map(async () => {
      for (const item of queue) await work(item);
    }),
  );
}
