import { connect, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";

export interface Answer {
  status: number;
  body: Buffer;
}

/**
 * One HTTP client, with one request in flight. The load shares two cores with the servers, and a
 * general client would cost as much as they do, hiding the difference between them.
 */
export class Wire {
  #socket: Socket | undefined;
  #chunks: Buffer[] = [];
  #received = 0;
  #head: { status: number; bodyAt: number; end: number } | undefined;
  #waiter: { resolve(answer: Answer): void; reject(error: Error): void } | undefined;

  constructor(
    private readonly port: number,
    /** `reconnect` opens a connection for each request, as agentd does. `ca` asks for TLS. */
    private readonly options: { reconnect?: boolean; ca?: Buffer; token?: string } = {},
  ) {}

  post(path: string, body: string, headers = ""): Promise<Answer> {
    return this.send("POST", path, body, headers);
  }

  send(method: string, path: string, body = "", headers = ""): Promise<Answer> {
    this.#socket ??= this.#connect();
    const closing = this.options.reconnect ? "connection: close\r\n" : "";
    const bearer = this.options.token ? `authorization: Bearer ${this.options.token}\r\n` : "";
    this.#socket.write(
      `${method} ${path} HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n${closing}${bearer}${headers}` +
        `content-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`,
    );
    return new Promise((resolve, reject) => {
      this.#waiter = { resolve, reject };
    });
  }

  close(): void {
    this.#socket?.destroy();
    this.#socket = undefined;
  }

  #connect(): Socket {
    const target = { port: this.port, host: "127.0.0.1", ca: this.options.ca };
    return (target.ca ? connectTls(target) : connect(target))
      .setNoDelay()
      .on("data", (chunk) => this.#take(chunk))
      .on("error", (error) => this.#waiter?.reject(error));
  }

  #take(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#received += chunk.length;
    if (!this.#head) {
      const bodyAt = chunk.indexOf("\r\n\r\n") + 4;
      const head = chunk.toString("latin1", 0, bodyAt);
      this.#head = {
        status: Number(head.slice(9, 12)),
        bodyAt,
        end: bodyAt + Number(/content-length: (\d+)/i.exec(head)?.[1]),
      };
    }
    if (this.#received < this.#head.end) return;
    const whole = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks);
    const answer = { status: this.#head.status, body: whole.subarray(this.#head.bodyAt) };
    this.#chunks = [];
    this.#received = 0;
    this.#head = undefined;
    if (this.options.reconnect) this.close();
    this.#waiter?.resolve(answer);
  }
}

export async function succeeded(pending: Promise<Answer>): Promise<Buffer> {
  const { status, body } = await pending;
  if (status !== 200) throw new Error(`the server answered ${status}: ${body}`);
  return body;
}
