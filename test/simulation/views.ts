import type { PartitionId } from "@statekeel/schemas";
import { EmbeddedView, type View } from "@statekeel/views";
import type { Network } from "./network.ts";
import type { Host } from "./scheduler.ts";
import type { World } from "./world.ts";

/** Stands in for a `DiskFile`. A write takes effect before it returns, so a view's check and write are one step. */
class MemoryFile {
  /** By the key in Latin-1, which sorts as its bytes do. */
  contents = new Map<string, Buffer>();

  get(key: Buffer): Buffer | null {
    return this.contents.get(key.toString("latin1")) ?? null;
  }

  keys({ start, end, reverse = false, limit = undefined }): Buffer[] {
    const [first, beyond] = [start.toString("latin1"), end.toString("latin1")];
    const names = [...this.contents.keys()]
      .filter((name) => (reverse ? name <= first && name > beyond : name >= first && name < beyond))
      .sort();
    return (reverse ? names.reverse() : names).slice(0, limit).map((name) => Buffer.from(name, "latin1"));
  }

  entries(range) {
    return this.keys(range).map((key) => ({ key, value: this.get(key) }));
  }

  count(range): number {
    return this.keys(range).length;
  }

  async write(writes): Promise<void> {
    for (const [key, value] of writes) {
      if (value) this.contents.set(key.toString("latin1"), value);
      else this.contents.delete(key.toString("latin1"));
    }
  }
}

/** One partition's view, as its server holds it: the product's own embedded view, over memory. */
export class MemoryView {
  readonly #file = new MemoryFile();
  readonly view = new EmbeddedView(this.#file, "");

  constructor(
    readonly id: PartitionId,
    private readonly world: World,
  ) {}

  /** Returns the function that takes the view back to how it is now. */
  snapshot(): () => void {
    const contents = new Map(this.#file.contents);
    return () => {
      this.#file.contents = contents;
    };
  }

  wipe(): void {
    this.#file.contents = new Map();
  }

  /** The view as one process reaches it. */
  portOf(from: Host, network: Network): View {
    const { view, world } = this;
    const name = `the view of ${this.id.name}`;
    const call = (what: string, serve, writes = false) =>
      network.call({ from, service: "views", writes, describe: () => `${what} ${name}` }, serve);
    const apply = async (before: string, after: string, changes) => {
      const applied = await view.apply(before, after, changes);
      if (!applied) world.count("steps that the watermark's guard stopped");
      world.note?.(from.name, `${applied ? "moves" : "may not move"} ${name} from "${before}" to "${after}"`);
      return applied;
    };
    return {
      get: (keys) => call("get from", () => view.get(keys)),
      scan: (ranges) => call("scan", () => view.scan(ranges)),
      apply: (before, after, changes) => call("apply to", () => apply(before, after, changes), true),
      clear: (before) => call("clear", () => view.clear(before), true),
      rows: () => view.rows(),
      bytes: () => view.bytes(),
    };
  }
}
