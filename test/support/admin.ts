import { Kafka, logLevel } from "kafkajs";
import { inject, onTestFinished } from "vitest";
import { until } from "../servers/process.ts";

/** What an operator, or a stray program, can do to the test broker. */
export async function kafkaAdmin(address = inject("kafka").address) {
  process.env.KAFKAJS_NO_PARTITIONER_WARNING = "1";
  const kafka = new Kafka({ brokers: address.split(","), logLevel: logLevel.NOTHING, connectionTimeout: 10_000 });
  const admin = kafka.admin();
  await admin.connect();
  onTestFinished(() => admin.disconnect());
  const entriesOf = (config) => Object.entries(config).map(([name, value]) => ({ name, value: String(value) }));
  const describe = async (name) => {
    const { resources } = await admin.describeConfigs({ resources: [{ type: 2, name }], includeSynonyms: false });
    return resources[0].configEntries;
  };
  const exists = async (topic) => (await admin.listTopics()).includes(topic);

  return {
    admin,
    async create(topic, config, numPartitions = 1, replicationFactor = 1) {
      const topics = [{ topic, numPartitions, replicationFactor, configEntries: entriesOf(config) }];
      await admin.createTopics({ topics, waitForLeaders: false });
      await until(`${topic} exists`, () => exists(topic));
    },
    async remove(topic) {
      await admin.deleteTopics({ topics: [topic] });
      await until(`${topic} is gone`, async () => !(await exists(topic)));
    },
    async config(topic) {
      return Object.fromEntries(
        (await describe(topic)).map(({ configName, configValue }) => [configName, configValue]),
      );
    },
    async alter(name, changes) {
      const own = (await describe(name)).filter(({ configSource }) => configSource === 1);
      const config = {
        ...Object.fromEntries(own.map((entry) => [entry.configName, entry.configValue])),
        ...changes,
      };
      await admin.alterConfigs({
        validateOnly: false,
        resources: [{ type: 2, name, configEntries: entriesOf(config) }],
      });
      await until(`${name} has its new settings`, async () => {
        const now = await this.config(name);
        return Object.entries(changes).every(([setting, value]) => now[setting] === String(value));
      });
    },
    async produce(topic, messages) {
      const producer = kafka.producer({ allowAutoTopicCreation: false });
      await producer.connect();
      await producer.send({ topic, messages });
      await producer.disconnect();
    },
  };
}

export const SAFE_TOPIC = { "cleanup.policy": "compact", "flush.messages": 1, "max.message.bytes": 9e6 };
