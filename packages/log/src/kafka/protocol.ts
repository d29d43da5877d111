import { present } from "@statekeel/base";
import { createErrorFromCode } from "kafkajs/src/protocol/error.js";
import metadataV5 from "kafkajs/src/protocol/requests/metadata/v5/response.js";
import type { Entry, FetchResult, ReadOptions } from "../port.ts";
import { decodeBatches, encodeBatch } from "../record-batch.ts";

/** A request's bytes, and how to read its response. */
export interface Exchange<T> {
  apiKey: number;
  apiVersion: number;
  apiName: string;
  body: Buffer;
  parse(response: Buffer): T | Promise<T>;
}

export const TOPIC_RESOURCE = 2;
const OFFSET_OUT_OF_RANGE = 1;

function int(bytes: 1 | 2 | 4, value: number): Buffer {
  const buffer = Buffer.alloc(bytes);
  buffer.writeIntBE(value, 0, bytes);
  return buffer;
}

const MINUS_ONE_64 = Buffer.alloc(8, 0xff);

function check(response: Buffer, errorAt: number): void {
  const code = response.readInt16BE(errorAt);
  if (code !== 0) throw createErrorFromCode(code);
}

const readOffset = (response: Buffer, at: number): number => Number(response.readBigInt64BE(at));

/**
 * Requests for a single partition, so that one partition's error
 * hides nothing about another. With one partition, every field has a fixed place.
 */
export class PartitionProtocol {
  /** One topic with one partition: how every request and response here names its subject. */
  readonly #subject: Buffer;

  constructor(topic: string, partition: number) {
    this.#subject = Buffer.concat([
      int(4, 1),
      int(2, topic.length),
      Buffer.from(topic),
      int(4, 1),
      int(4, partition),
    ]);
  }

  /** Produce, version 7, with `acks=all`. Gives the first entry's offset. */
  produce(entries: readonly Entry[], timeoutMs: number, timeMs?: number): Exchange<number> {
    const headroom = 8 + this.#subject.length + 4;
    const body = encodeBatch(entries, { headroom, timeMs });
    body.writeInt32BE(-1, 0); // no transaction, and acks from all
    body.writeInt32BE(timeoutMs, 4);
    body.set(this.#subject, 8);
    body.writeInt32BE(body.length - headroom, headroom - 4);
    const errorAt = this.#subject.length;
    const parse = (response: Buffer): number => {
      check(response, errorAt);
      return readOffset(response, errorAt + 2);
    };
    return { apiKey: 0, apiVersion: 7, apiName: "Produce", body, parse };
  }

  /** Fetch, version 4. Gives null for an offset outside the log. */
  fetch(from: number, { bytes, waitMs = 0 }: ReadOptions): Exchange<FetchResult | null> {
    const offset = Buffer.alloc(8);
    offset.writeBigInt64BE(BigInt(from));
    const limits = [int(4, -1), int(4, waitMs), int(4, 1), int(4, bytes), int(1, 0)];
    const errorAt = 4 + this.#subject.length;
    const parse = (response: Buffer): FetchResult | null => {
      if (response.readInt16BE(errorAt) === OFFSET_OUT_OF_RANGE) return null;
      check(response, errorAt);
      const abortedAt = errorAt + 18;
      const recordsAt = abortedAt + 4 + 16 * Math.max(0, response.readInt32BE(abortedAt)) + 4;
      return { ...decodeBatches(response.subarray(recordsAt), from), end: readOffset(response, errorAt + 2) };
    };
    const body = Buffer.concat([...limits, this.#subject, offset, int(4, bytes)]);
    return { apiKey: 1, apiVersion: 4, apiName: "Fetch", body, parse };
  }

  /** DescribeLogDirs, version 1. Gives the size of the broker's copy. */
  size(): Exchange<number> {
    const parse = (response: Buffer): number => {
      // The response names the partition as the request did, under whichever folder holds it.
      const at = response.indexOf(this.#subject);
      if (at < 0) throw new Error("the broker did not give the partition's size");
      return readOffset(response, at + this.#subject.length);
    };
    return { apiKey: 35, apiVersion: 1, apiName: "DescribeLogDirs", body: this.#subject, parse };
  }

  /** ListOffsets, version 2, for the high watermark. */
  end(): Exchange<number> {
    const errorAt = 4 + this.#subject.length;
    const parse = (response: Buffer): number => {
      check(response, errorAt);
      return readOffset(response, errorAt + 10);
    };
    const body = Buffer.concat([int(4, -1), int(1, 0), this.#subject, MINUS_ONE_64]);
    return { apiKey: 2, apiVersion: 2, apiName: "ListOffsets", body, parse };
  }
}

export interface Layout {
  brokers: { nodeId: number; host: string; port: number }[];
  /** By partition. Empty if the broker knows no such topic. A partition with no leader has -1. */
  partitions: { leader: number; replicas: number[] }[];
}

const UNKNOWN_TOPIC = 3;

/** Metadata, version 5. kafkajs's own parser would fail the whole topic for one leaderless partition. */
export function layoutOf(topic: string): Exchange<Layout> {
  const parse = async (response: Buffer): Promise<Layout> => {
    const { brokers, topicMetadata } = await metadataV5.decode(response);
    const { topicErrorCode, partitionMetadata } = present(topicMetadata[0], "the topic's metadata");
    if (topicErrorCode !== 0 && topicErrorCode !== UNKNOWN_TOPIC) throw createErrorFromCode(topicErrorCode);
    return { brokers, partitions: partitionMetadata.sort((a, b) => a.partitionId - b.partitionId) };
  };
  const body = Buffer.concat([int(4, 1), int(2, topic.length), Buffer.from(topic), int(1, 0)]);
  return { apiKey: 3, apiVersion: 5, apiName: "Metadata", body, parse };
}

/** IncrementalAlterConfigs, version 0. kafkajs has only the older request, which resets every other setting. */
export function setTopicConfig(topic: string, config: Record<string, number>): Exchange<void> {
  const text = (value: string): Buffer[] => [int(2, value.length), Buffer.from(value)];
  const entries = Object.entries(config);
  const settings = entries.flatMap(([name, value]) => [...text(name), int(1, 0), ...text(String(value))]);
  const body = Buffer.concat([
    int(4, 1),
    int(1, TOPIC_RESOURCE),
    ...text(topic),
    int(4, entries.length),
    ...settings,
    int(1, 0),
  ]);
  return {
    apiKey: 44,
    apiVersion: 0,
    apiName: "IncrementalAlterConfigs",
    body,
    parse: (response) => check(response, 8),
  };
}
