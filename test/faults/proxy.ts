import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { freePort } from "../servers/process.ts";

interface Flow {
  to: Socket;
  reply: boolean;
  /** Null is the sender's close. */
  held: (Buffer | null)[];
}

/** One link of the test network: a loopback port that leads to another, and can be made to misbehave. */
export class Link {
  readonly #flows = new Set<Flow>();
  readonly #server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => this.#accept(client));
  #fault: "cut" | "deaf" | undefined;

  private constructor(
    readonly port: number,
    private readonly target: number,
  ) {}

  static async to(target: number): Promise<Link> {
    const link = new Link(await freePort(), target);
    await once(link.#server.listen(link.port, "127.0.0.1"), "listening");
    return link;
  }

  /** Nothing passes. What was sent arrives late, at `heal`, even if its sender has given up or died. */
  cut(): void {
    this.#fault = "cut";
  }

  /** Requests pass, and their replies are lost. */
  deafen(): void {
    this.#fault = "deaf";
  }

  heal(): void {
    const lost = this.#fault === "deaf";
    this.#fault = undefined;
    for (const flow of this.#flows) {
      if (lost && flow.held.length > 0) flow.to.destroy();
      this.#flush(flow);
    }
  }

  close(): void {
    this.#server.close();
    for (const { to } of this.#flows) to.destroy();
  }

  #accept(client: Socket): void {
    const server = connect({ port: this.target, host: "127.0.0.1", allowHalfOpen: true, noDelay: true });
    for (const [from, to] of [
      [client, server],
      [server, client],
    ]) {
      const flow: Flow = { to, reply: to === client, held: [] };
      const pass = (chunk: Buffer | null) => {
        flow.held.push(chunk);
        if (!this.#fault || (this.#fault === "deaf" && !flow.reply)) this.#flush(flow);
      };
      this.#flows.add(flow);
      from
        .on("data", pass)
        .on("end", () => pass(null))
        .on("error", () => pass(null));
      to.on("close", () => this.#flows.delete(flow));
    }
  }

  #flush({ to, held }: Flow): void {
    for (const chunk of held.splice(0)) {
      if (to.destroyed || to.writableEnded) return;
      if (chunk) to.write(chunk);
      // The far end gets a moment to read what came before the close.
      else to.end(() => setTimeout(() => to.destroy(), 1000).unref());
    }
  }
}
