/** The parts of kafkajs 2.2.4 that we use from below its public surface. It is pinned to that version. */

declare module "kafkajs/src/network/connectionPool.js" {
  interface RequestQueue {
    pending: unknown[];
    scheduleCheckPendingRequests(): void;
    push(request: { entry: object; expectResponse: boolean; sendRequest(): void }): void;
  }
  interface Link {
    requestQueue: RequestQueue;
    socket: import("node:net").Socket;
    isAuthenticated(): boolean;
    authenticate(): Promise<void>;
    failIfNotConnected(): void;
    nextCorrelationId(): number;
  }
  export default class ConnectionPool {
    constructor(options: object);
    pool: [Link, ...Link[]];
  }
}

declare module "kafkajs/src/broker/index.js" {
  import type { DescribeConfigResponse, ITopicConfig, ResourceConfigQuery } from "kafkajs";
  export default class Broker {
    constructor(options: object);
    connect(): Promise<void>;
    createTopics(request: { topics: ITopicConfig[]; timeout: number }): Promise<unknown>;
    describeConfigs(request: { resources: ResourceConfigQuery[] }): Promise<DescribeConfigResponse>;
  }
}

declare module "kafkajs/src/protocol/error.js" {
  export function createErrorFromCode(code: number): Error;
}

declare module "kafkajs/src/protocol/requests/metadata/v5/response.js" {
  import type { BrokerMetadata } from "kafkajs";
  export function decode(response: Buffer): Promise<BrokerMetadata>;
}
