/** The parts of kafkajs 2.2.4 that we use from below its public surface. It is pinned to that version. */

declare module "kafkajs/src/network/connectionPool.js" {
  interface RequestQueue {
    pending: unknown[];
    scheduleCheckPendingRequests(): void;
  }
  export default class ConnectionPool {
    constructor(options: object);
    pool: { requestQueue: RequestQueue }[];
    send<T>(exchange: {
      request: { apiKey: number; apiVersion: number; apiName: string; encode(): unknown };
      response: { decode(payload: Buffer): unknown; parse(decoded: never): T | Promise<T> };
    }): Promise<T>;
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
