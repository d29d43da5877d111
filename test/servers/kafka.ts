import { hash, randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { freePort, Process, removeFolder, scratchFolder } from "./process.ts";
import { CACHE, ensure, majorOf, onPath, run } from "./programs.ts";

const POM = fileURLToPath(new URL("pom.xml", import.meta.url));

function java(): string {
  const suits = (path: string) => majorOf(path, "-version") >= 17;
  return ensure({ name: "java", conda: "openjdk>=17", brew: "openjdk", apt: "default-jre-headless", suits });
}

/** The jars of a Kafka 4 on PATH, or else of one that Maven fetches. */
function kafkaJars(): string {
  const installed = onPath("kafka-server-start.sh")
    .map((script) => join(dirname(realpathSync(script)), "../libs"))
    .find((libs) => existsSync(libs) && readdirSync(libs).some((jar) => jar.startsWith("kafka_2.13-4.")));
  if (installed) return installed;

  const jars = join(CACHE, `kafka-${hash("sha256", readFileSync(POM)).slice(0, 8)}`);
  if (!existsSync(jars)) {
    const maven = ensure({ name: "mvn", conda: "maven", brew: "maven", apt: "maven" });
    const partial = `${jars}.${process.pid}`;
    const env = { JAVA_HOME: dirname(dirname(realpathSync(java()))) };
    run(maven, ["-B", "-q", "-f", POM, "dependency:copy-dependencies", `-DoutputDirectory=${partial}`], env);
    renameSync(partial, jars);
  }
  return jars;
}

export interface KafkaOptions {
  brokers?: number;
  /** Keeps its data and its port between runs. */
  home?: { folder: string; port: number };
  /** More broker settings. */
  settings?(broker: Broker, all: Broker[]): Promise<Record<string, string | number>>;
  /** More arguments for the tool that formats a broker's storage. */
  format?: string[];
  /** Starts sooner and runs slower, which suits tests and not benchmarks. */
  quickStart?: boolean;
}

export class Broker {
  process: Process | undefined;

  constructor(
    readonly id: number,
    readonly folder: string,
    readonly port: number,
    readonly peerPort: number,
    readonly controllerPort: number,
    private readonly jvmFlags: string[],
  ) {}

  #java(...args: string[]): Process {
    return new Process(java(), [...this.jvmFlags, "-cp", join(kafkaJars(), "*"), ...args]);
  }

  async configure(
    cluster: string,
    all: Broker[],
    more: Record<string, string | number>,
    formatArgs: string[],
  ): Promise<void> {
    const settings = {
      "process.roles": "broker,controller",
      "node.id": this.id,
      "controller.quorum.voters": all.map(({ id, controllerPort }) => `${id}@127.0.0.1:${controllerPort}`).join(),
      listeners: `CLIENT://127.0.0.1:${this.port},PEER://127.0.0.1:${this.peerPort},CONTROLLER://127.0.0.1:${this.controllerPort}`,
      "listener.security.protocol.map": "CLIENT:PLAINTEXT,PEER:PLAINTEXT,CONTROLLER:PLAINTEXT",
      "inter.broker.listener.name": "PEER",
      "controller.listener.names": "CONTROLLER",
      "log.dirs": join(this.folder, "data"),
      "offsets.topic.replication.factor": 1,
      // So that erasure shows within seconds.
      "log.cleaner.backoff.ms": 200,
      "log.segment.delete.delay.ms": 0,
      "log.initial.task.delay.ms": 0,
      ...more,
    };
    mkdirSync(this.folder, { recursive: true });
    const file = join(this.folder, "server.properties");
    writeFileSync(
      file,
      Object.entries(settings)
        .map(([name, value]) => `${name}=${value}\n`)
        .join(""),
    );
    if (existsSync(join(this.folder, "data/meta.properties"))) return;
    const format = this.#java(
      "kafka.tools.StorageTool",
      "format",
      `--cluster-id=${cluster}`,
      "-c",
      file,
      ...formatArgs,
    );
    if ((await format.exited) !== 0) throw new Error(`could not format Kafka's storage:\n${format.output}`);
  }

  async start(): Promise<void> {
    const broker = this.#java("kafka.Kafka", join(this.folder, "server.properties"));
    this.process = broker;
    await broker.until("Kafka started", () => broker.output.includes("Kafka Server started"), 180_000);
  }

  async stop(signal?: NodeJS.Signals): Promise<void> {
    await this.process?.stop(signal);
  }
}

export interface Kafka {
  brokers: Broker[];
  /** As `--kafka` takes it. */
  address: string;
  stop(): Promise<void>;
}

export async function prepareKafka({
  brokers: count = 1,
  home,
  format = [],
  settings,
  quickStart,
}: KafkaOptions = {}): Promise<Kafka> {
  const folder = home?.folder ?? scratchFolder("kafka");
  const jvmFlags = ["-Xms256m", "-Xmx1g", ...(quickStart ? ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"] : [])];
  const brokers: Broker[] = [];
  for (let id = 1; id <= count; id++) {
    const port = (index: number) => (home ? home.port + index : freePort());
    brokers.push(new Broker(id, join(folder, String(id)), await port(0), await port(1), await port(2), jvmFlags));
  }
  const cluster = randomBytes(16).toString("base64url");
  const more = [];
  for (const broker of brokers) more.push((await settings?.(broker, brokers)) ?? {});
  await Promise.all(brokers.map((broker, index) => broker.configure(cluster, brokers, more[index], format)));
  return {
    brokers,
    address: brokers.map(({ port }) => `127.0.0.1:${port}`).join(),
    async stop() {
      await Promise.all(brokers.map((broker) => broker.stop(home ? "SIGTERM" : "SIGKILL")));
      if (!home) removeFolder(folder);
    },
  };
}

/** Starts real Kafka 4 brokers on loopback. */
export async function startKafka(options?: KafkaOptions): Promise<Kafka> {
  const kafka = await prepareKafka(options);
  await Promise.all(kafka.brokers.map((broker) => broker.start()));
  return kafka;
}
