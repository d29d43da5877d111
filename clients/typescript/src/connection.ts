import { type Dispatcher, Pool } from "undici";
import { errorOf, StatekeelError } from "./errors.ts";

export interface ConnectionOptions {
  /** Such as `https://statekeel.example:8080`. */
  url: string | URL;
  token?: string | undefined;
  /** Authorities to trust instead of the usual ones, as PEM. */
  ca?: string | Buffer | undefined;
}

/** The sockets to one store. Idle ones do not keep the process alive. */
export class Connection {
  readonly #pool: Pool;
  readonly #origin: string;
  readonly #base: string;
  readonly #headers: Record<string, string>;

  constructor({ url, token, ca }: ConnectionOptions) {
    const parsed = URL.canParse(String(url)) ? new URL(url) : undefined;
    if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.username || parsed.password) {
      throw new TypeError("The URL must begin with http:// or https://, and contain no password.");
    }
    const secret = token?.trim();
    if (secret && !/^[!-~]+$/.test(secret))
      throw new TypeError("The token must be the secret that statekeel token create printed.");
    this.#origin = parsed.origin;
    this.#base = `${parsed.pathname.replace(/(\/v1)?\/*$/, "")}/v1/`;
    this.#headers = secret ? { authorization: `Bearer ${secret}` } : {};
    // Each call has its own timeout.
    this.#pool = new Pool(parsed.origin, { headersTimeout: 0, bodyTimeout: 0, connect: ca ? { ca } : {} });
  }

  dispatch(
    route: string,
    body: string,
    headers: Record<string, string>,
    handler: Dispatcher.DispatchHandler,
  ): void {
    this.#pool.dispatch(
      { method: "POST", path: this.#base + route, headers: { ...this.#headers, ...headers }, body },
      handler,
    );
  }

  /** For a route that streams. Throws a `StatekeelError` unless the status is 200. */
  async open(
    route: string,
    {
      query = {},
      ...options
    }: Pick<
      Dispatcher.RequestOptions,
      "method" | "body" | "signal" | "bodyTimeout" | "headersTimeout" | "highWaterMark"
    > & { query?: object; headers?: Record<string, string> },
  ): Promise<Dispatcher.ResponseData["body"]> {
    const headers = { ...this.#headers, ...options.headers };
    const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== null);
    const search = given
      .flatMap(([name, values]) => [values].flat().map((value) => `${name}=${encodeURIComponent(value)}`))
      .join("&");
    const { statusCode, body } = await this.#pool
      .request({ ...options, path: `${this.#base}${route}?${search}`, headers })
      .catch((error) => {
        throw this.failure(error);
      });
    if (statusCode !== 200) throw errorOf(statusCode, await body.text().catch(() => ""));
    return body;
  }

  /** The same, as chunks. A body that is cut short throws a `StatekeelError` too. */
  async *stream(...request: Parameters<Connection["open"]>): AsyncGenerator<Buffer> {
    const body = await this.open(...request);
    try {
      yield* body;
    } catch (error) {
      throw this.failure(error as Error);
    }
  }

  failure(error: Error & { code?: string }): StatekeelError {
    return new StatekeelError("network", `No answer from ${this.#origin}: ${error.message || error.code}`);
  }

  close(): Promise<void> {
    return this.#pool.close();
  }
}
