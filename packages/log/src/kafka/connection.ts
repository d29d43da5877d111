/// <reference path="./kafkajs.d.ts" />
import { connect, isIP, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import { withTimeout } from "@statekeel/base";
import Broker from "kafkajs/src/broker/index.js";
import ConnectionPool from "kafkajs/src/network/connectionPool.js";
import type { Exchange } from "./protocol.ts";
import type { KafkaSecurity } from "./security.ts";

export interface Address {
  host: string;
  port: number;
}

const CONNECT_MS = 2000;
const CLIENT_ID = "statekeel";
/** The size, the API and its version, and the correlation id are filled in. */
const REQUEST_HEAD = Buffer.from([...Buffer.alloc(13), CLIENT_ID.length, ...Buffer.from(CLIENT_ID)]);

/** Errors reach us as rejections, and kafkajs's debug lines would hold payloads. */
const silent = { namespace: () => silent, debug() {}, info() {}, warn() {}, error() {} };

/**
 * One connection to one broker, on kafkajs's framing and handshakes. It is never reused after an
 * error, and never retries: a repeated append could land twice.
 */
export class Connection {
  readonly #pool: ConnectionPool;
  readonly #broker: Broker;
  readonly #sockets: Socket[] = [];
  readonly #name: string;
  readonly #sasl: boolean;
  #ready: Promise<void> | undefined;
  closed = false;

  constructor({ host, port }: Address, { tls, sasl }: KafkaSecurity) {
    this.#name = `Kafka at ${host}:${port}`;
    this.#sasl = !!sasl;
    this.#pool = new ConnectionPool({
      host,
      port,
      sasl,
      clientId: CLIENT_ID,
      logger: silent,
      connectionTimeout: CONNECT_MS,
      // Its own check wakes ten times a second, so `use` keeps the time instead.
      enforceRequestTimeout: false,
      socketFactory: ({ onConnect }: { onConnect: () => void }): Socket => {
        if (this.closed) throw new Error("the connection was closed");
        const socket = tls
          ? connectTls({ ...tls, host, port, servername: isIP(host) ? undefined : host }, onConnect)
          : connect({ host, port }, onConnect);
        socket.setNoDelay().setKeepAlive(true, 30_000);
        socket.once("close", () => this.close());
        this.#sockets.push(socket);
        return socket;
      },
    });
    for (const { requestQueue } of this.#pool.pool) {
      // Left alone, this re-arms a 1 ms timer for ever, even with nothing to send.
      const schedule = requestQueue.scheduleCheckPendingRequests.bind(requestQueue);
      requestQueue.scheduleCheckPendingRequests = () => requestQueue.pending.length > 0 && schedule();
    }
    this.#broker = new Broker({ connectionPool: this.#pool, logger: silent, allowAutoTopicCreation: false });
  }

  async use<T>(timeoutMs: number, work: (broker: Broker) => Promise<T>): Promise<T> {
    try {
      this.#ready ??= this.#broker.connect();
      const done = this.#ready.then(() => work(this.#broker));
      return await withTimeout(done, timeoutMs, this.#name);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** Joins kafkajs's queue directly. Its own `send` would copy the body twice, into buffers that it first fills with zeros. */
  send<T>({ apiKey, apiVersion, apiName, body, parse }: Exchange<T>, timeoutMs: number): Promise<T> {
    return this.use(timeoutMs, async () => {
      const [link] = this.#pool.pool;
      // A SASL session may have a lifetime.
      if (this.#sasl && !link.isAuthenticated()) await link.authenticate();
      link.failIfNotConnected();
      const correlationId = link.nextCorrelationId();
      const head = Buffer.from(REQUEST_HEAD);
      head.writeInt32BE(head.length - 4 + body.length);
      head.writeInt16BE(apiKey, 4);
      head.writeInt16BE(apiVersion, 6);
      head.writeInt32BE(correlationId, 8);
      const sendRequest = (): void => {
        link.socket.cork();
        link.socket.write(head);
        link.socket.write(body);
        link.socket.uncork();
      };
      const { payload } = await new Promise<{ payload: Buffer }>((resolve, reject) => {
        const entry = { apiKey, apiName, apiVersion, correlationId, resolve, reject };
        link.requestQueue.push({ entry, expectResponse: true, sendRequest });
      });
      return parse(payload);
    });
  }

  close(): void {
    this.closed = true;
    for (const socket of this.#sockets.splice(0)) socket.destroy(new Error("the connection was closed"));
  }
}
