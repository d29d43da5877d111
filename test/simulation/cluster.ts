import { EntryEncoder, genesisFor } from "@statekeel/log";
import { type Identity, partitionIdsOf } from "@statekeel/schemas";
import { MemoryPartition } from "./log.ts";
import type { Assignment } from "./membership.ts";
import { Network } from "./network.ts";
import { Process } from "./process.ts";
import { MemoryView } from "./views.ts";
import type { World } from "./world.ts";

/** A new store, and its two or three processes. */
export class Cluster {
  readonly network: Network;
  readonly identity: Identity;
  readonly partitions: MemoryPartition[];
  readonly views: MemoryView[];
  readonly processes: Process[];
  #started = 0;

  constructor(readonly world: World) {
    const { random } = world;
    this.network = new Network(world);
    const salt = world.randomBytes(8).toString("hex");
    this.identity = { store: "store", partitions: random.oneIn(6) ? 2 : 1, salt, secret: "secret" };
    const ids = partitionIdsOf(this.identity.partitions);
    this.partitions = ids.map((id) => new MemoryPartition(id, world));
    this.views = ids.map((id) => new MemoryView(id, world));
    for (const partition of this.partitions) {
      const genesis = genesisFor(partition.id, this.identity, world.date());
      partition.append([new EntryEncoder(world.runtimeOf()).entry(genesis)], "the founder");
    }
    this.processes = Array.from({ length: random.between(2, 3) }, () => this.#start());
    this.announce(this.newAssignment(), () => 0);
  }

  /** Ends a process at once, and puts a new one in its place. What it had sent still arrives. */
  replace(process: Process): void {
    process.running = false;
    this.processes[this.processes.indexOf(process)] = this.#start();
  }

  /** A writer often shares its process with the projector, since it then hands over its edits. */
  newAssignment(among = this.processes): Assignment {
    const { random } = this.world;
    const writer = this.partitions.map(() => random.pick(among));
    return { writer, projector: writer.map((process) => (random.oneIn(2) ? process : random.pick(among))) };
  }

  /** Each process hears of it after a delay of its own, and until then acts on what it believed. */
  announce(assignment: Assignment, delayMs: () => number, to = this.processes): void {
    const { world, network } = this;
    const names = (role: string) => assignment[role].map(({ name }) => name).join(" ") || "none";
    for (const process of to) {
      const ms = delayMs();
      network.clearAt = Math.max(network.clearAt, world.scheduler.now + ms);
      const learn = () => {
        world.note?.(process.name, `believes in the writers ${names("writer")}, projectors ${names("projector")}`);
        process.membership.learn(assignment);
      };
      world.scheduler.after(ms, learn, process);
    }
  }

  #start(): Process {
    return new Process(`p${++this.#started}`, this);
  }
}
