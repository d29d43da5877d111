export interface Answer {
  status: number;
  /** Empty unless a record was read. */
  revision: string;
  body: string;
}

const LINE_FEED = 0x0a;

/** Splits the answer of `/v1/multiplex` as it arrives. Each frame is `index status length revision`, a line feed, and a body. */
export class FrameReader {
  #chunks: Buffer[] = [];
  #size = 0;
  #needed = 1;

  constructor(private readonly onFrame: (index: number, answer: Answer) => void) {}

  feed(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#size += chunk.length;
    if (this.#size < this.#needed) return;
    const bytes = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks);
    let at = 0;
    for (;;) {
      const bodyAt = bytes.indexOf(LINE_FEED, at) + 1;
      const [index, status, length, revision = ""] =
        bodyAt > 0 ? bytes.toString("latin1", at, bodyAt - 1).split(" ") : [];
      const end = bodyAt > 0 ? bodyAt + Number(length) : bytes.length + 1;
      if (Number.isNaN(end)) throw new Error("the answer is not Statekeel's");
      if (end > bytes.length) {
        this.#needed = end - at;
        break;
      }
      this.onFrame(Number(index), { status: Number(status), revision, body: bytes.toString("utf8", bodyAt, end) });
      at = end;
    }
    this.#chunks = at < bytes.length ? [bytes.subarray(at)] : [];
    this.#size = bytes.length - at;
  }
}
