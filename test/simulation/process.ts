import { Store } from "@statekeel/api";
import { getOrCreate } from "@statekeel/base";
import type { WriterEndpoint } from "@statekeel/cluster";
import { LayerCache } from "@statekeel/projection";
import { Projector } from "@statekeel/projector";
import { MIB, Problem, serialize } from "@statekeel/schemas";
import { Telemetry } from "@statekeel/telemetry";
import { Writer } from "@statekeel/writer";
import { Service } from "../../services/api/src/service.ts";
import { Caller } from "../../services/api/src/store/caller.ts";
import { bodyOf, parseBody } from "../../services/api/src/transports/http/operations.ts";
import type { Cluster } from "./cluster.ts";
import { linkBetween } from "./link.ts";
import { SimulatedMembership } from "./membership.ts";
import type { Host } from "./scheduler.ts";
import type { World } from "./world.ts";

export const ERASE_WITHIN_MS = 20_000;
const POLICY = { envelopeBytesMax: MIB, latestOnlyKinds: ["cred"] };
const SKEW_MS_MAX = 2000;

/** Nothing reads it, so all share one. */
const telemetry = new Telemetry();

function loggerOf(name: string, world: World) {
  const note = (...parts) => world.note?.(name, parts.at(-1));
  const error = (...parts) => world.surprises.push(`${name} logged: ${parts[0].stack ?? parts.at(-1)}`);
  return { level: "info", debug() {}, info: note, warn: note, error };
}

/** One Statekeel process, with the product's own API, writer and projector. */
export class Process implements Host {
  running = true;
  pausedUntil = 0;
  readonly membership = new SimulatedMembership(this);
  readonly endpoint: WriterEndpoint;
  readonly #runtime;
  readonly #service: Service;

  constructor(
    readonly name: string,
    { world, network, identity, partitions, views }: Cluster,
  ) {
    this.#runtime = world.runtimeOf(this, world.random.between(-SKEW_MS_MAX, SKEW_MS_MAX));
    const logger = loggerOf(name, world);
    const viewPorts = views.map((view) => view.portOf(this, network));
    const backends = {
      identity,
      log: { partitions: partitions.map((partition) => partition.portOf(this, network)) },
      views: { view: ({ index }) => viewPorts[index], now: world.date, async clean() {} },
      layers: new LayerCache(),
      membership: this.membership,
      runtime: this.#runtime,
      logger,
      telemetry,
    };
    const projector = new Projector(backends);
    const writer = new Writer(backends, projector, ERASE_WITHIN_MS);
    this.endpoint = {
      handshake: (index, above) => writer.handshake(index, above),
      submit: (index, term, submissions, abandoned) => {
        world.count("resends", submissions.filter(({ searchFrom }) => searchFrom !== null).length);
        world.note?.(name, `is sent, for term ${term} of ${partitions[index].id.name}: ${submissions.map(nameOf)}`);
        return writer.submit(index, term, submissions, abandoned);
      },
    };
    const links = new Map([[this, this.endpoint]]);
    const assigneeOf = (index: number) => {
      const assignee = this.membership.assignment.writer[index];
      return assignee && getOrCreate(links, assignee, () => linkBetween(this, assignee, network));
    };
    const opening = Promise.resolve(new Store(backends, { assigneeOf }, projector, POLICY));
    this.#service = new Service({ opening, policy: POLICY, version: "simulated", logger, telemetry });
  }

  /** What `POST /v1/<operation>` would answer. */
  async answer(operation: string, body: string, connection: { hungUp: boolean }) {
    const reservation = Object.assign(connection, { waitedMs: 0, reserve() {}, release() {} });
    const caller = new Caller(reservation, undefined, this.#runtime);
    try {
      const output = await this.#service.run(operation, caller, () => parseBody(Buffer.from(body)));
      return { status: 200, text: String(bodyOf(operation, output)), revision: output.revision ?? "" };
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      const { status, code, detail, extra } = error;
      return { status, text: String(serialize({ code, detail, ...extra })), revision: extra.revision ?? "" };
    }
  }
}

const nameOf = ({ id, command, since }) => `${command.type} ${id}${since === null ? "" : ` again since ${since}`}`;
