import { join } from "node:path";
import { DiskFile, type FileWrite } from "@statekeel/disk";
import type { Changes } from "@statekeel/machine";
import { FORMAT_VERSION, type PartitionId } from "@statekeel/schemas";
import type { Range, View, Views, Watermarked } from "./port.ts";

/** A key in the file is the format, the partition's name, one of these bytes, and then the row's key or the entry. */
const OWN_FORMAT = `v${FORMAT_VERSION}/`;
const FORMAT_KEY = Buffer.from("~format");
const WATERMARK = "\x01";
const ROW = "\x02";
const INDEX_ENTRY = "\x03";
const BEYOND = "\x04";
const NOTHING = Buffer.alloc(0);

const ABOVE_UTF8 = Buffer.from([0xff]);

/** A range's lowest entry, and the first one above it. */
function limitsOf({ prefix, from = "", to }: Range, lead: Buffer): [low: Buffer, high: Buffer] {
  const high = to === undefined ? [Buffer.from(prefix), ABOVE_UTF8] : [Buffer.from(prefix + to)];
  return [Buffer.concat([lead, Buffer.from(prefix + from)]), Buffer.concat([lead, ...high])];
}

export class EmbeddedView implements View {
  constructor(
    private readonly file: Pick<DiskFile, "get" | "keys" | "entries" | "count" | "write">,
    private readonly name: string,
  ) {}

  async get(keys: readonly string[]): Promise<Watermarked<Buffer | null>> {
    return { watermark: this.#watermark(), values: keys.map((key) => this.file.get(this.#key(ROW, key))) };
  }

  async scan(ranges: readonly Range[]): Promise<Watermarked<string[] | number>> {
    const lead = this.#key(INDEX_ENTRY);
    const values = ranges.map((range) => {
      const [low, high] = limitsOf(range, lead);
      if (range.limit === "count") return low.compare(high) < 0 ? this.file.count({ start: low, end: high }) : 0;
      const skip = lead.length + Buffer.byteLength(range.prefix);
      const entries: string[] = [];
      for (const key of this.file.keys(
        range.reverse ? { start: high, end: lead, reverse: true } : { start: low, end: high },
      )) {
        if (entries.length >= range.limit || key.compare(low) < 0) break;
        if (key.compare(high) < 0) entries.push(key.toString("utf8", skip));
      }
      return entries;
    });
    return { watermark: this.#watermark(), values };
  }

  async *rows(): AsyncIterable<[string, Buffer][]> {
    const lead = this.#key(ROW);
    for (let start = lead; ; ) {
      const entries = Array.from(this.file.entries({ start, end: this.#key(INDEX_ENTRY), limit: 500 }));
      const last = entries.at(-1);
      if (!last) return;
      yield entries.map(({ key, value }) => [key.toString("utf8", lead.length), value]);
      start = Buffer.concat([last.key, Buffer.of(0)]);
    }
  }

  /** The folder's lock leaves one projector, which makes one step at a time, so nothing comes between check and write. */
  async apply(from: string, to: string, { rows, added, removed }: Changes): Promise<boolean> {
    if (this.#watermark() !== from) return false;
    await this.file.write([
      ...rows.map(([key, value]): FileWrite => [this.#key(ROW, key), value]),
      ...removed.map((entry): FileWrite => [this.#key(INDEX_ENTRY, entry), null]),
      ...added.map((entry): FileWrite => [this.#key(INDEX_ENTRY, entry), NOTHING]),
      [this.#key(WATERMARK), Buffer.from(to)],
    ]);
    return true;
  }

  async clear(from: string): Promise<void> {
    if (this.#watermark() !== from) return;
    const keys = this.file.keys({ start: this.#key(WATERMARK), end: this.#key(BEYOND) });
    await this.file.write(Array.from(keys, (key): FileWrite => [key, null]));
  }

  async bytes(): Promise<null> {
    return null;
  }

  #key(kind: string, rest = ""): Buffer {
    return Buffer.from(this.name + kind + rest);
  }

  #watermark(): string {
    return this.file.get(this.#key(WATERMARK))?.toString() ?? "";
  }
}

/** Opens the views in a folder that this process has locked. */
export function openEmbeddedViews(folder: string, draft = false): Views {
  const location = join(folder, "views.mdb");
  const file = new DiskFile(location, draft);
  return {
    location,
    view: (partitionId: PartitionId) => new EmbeddedView(file, OWN_FORMAT + partitionId.name),
    readFormat: async () => JSON.parse(file.get(FORMAT_KEY)?.toString() ?? "null"),
    writeFormat: (format) => file.write([[FORMAT_KEY, Buffer.from(JSON.stringify(format))]]),
    // One process has the files, so no other format is in use beside this one.
    setTtl: async () => {},
    retireOlder: async () => {},
    async dropOlder() {
      const [start, end] = [Buffer.from(OWN_FORMAT), Buffer.from(`v${FORMAT_VERSION}0`)];
      const older = [
        { start: Buffer.of(0), end: start },
        { start: end, end: FORMAT_KEY },
      ];
      if (!older.some((range) => file.count(range) > 0)) return false;
      await file.rewrite((key, value) =>
        key.equals(FORMAT_KEY) || (key.compare(start) >= 0 && key.compare(end) < 0) ? value : null,
      );
      return true;
    },
    clean: () => file.rewrite(),
    close: () => file.close(),
  };
}
