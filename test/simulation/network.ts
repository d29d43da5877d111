import type { Host } from "./scheduler.ts";
import type { World } from "./world.ts";

export type Service = "log" | "views" | "writers";

interface Call {
  from: Host;
  service: Service;
  /** The process that serves it, if one does. */
  to?: Host;
  /** For the trace. */
  describe(): string;
  /** Whether it changes anything, and so is worth delivering after its caller has given up. */
  writes?: boolean;
  timeoutMs?: number;
}

const MISHAPS = ["request lost", "reply lost", "request late", "request slow", "reply slow"] as const;
const DELAY_MS_MAX = 1500;

/** Carries calls from processes to the log, the views and each other, in no fixed order. */
export class Network {
  /** By service: one call in this many has a mishap. */
  odds: Partial<Record<Service, number>> = {};
  /** When all that has been held up so far will have arrived. */
  clearAt = 0;
  readonly #cutUntil = new Map<string, number>();

  constructor(private readonly world: World) {}

  /** What the process sends meanwhile arrives afterwards, whether or not it is still waiting. */
  cut(host: Host, service: Service, ms: number): void {
    this.#cutUntil.set(host.name + service, this.world.scheduler.now + ms);
    this.clearAt = Math.max(this.clearAt, this.world.scheduler.now + ms);
  }

  /** `serve` runs when the request arrives. It can ask whether the caller has given up. */
  call<T>(call: Call, serve: (abandoned: () => boolean) => T | Promise<T>): Promise<T> {
    const { world } = this;
    const { scheduler, random } = world;
    const { from, to, service, writes, timeoutMs } = call;
    const mishap = this.#mishapOf(call);
    const cutMs = Math.max(0, (this.#cutUntil.get(from.name + service) ?? 0) - scheduler.now);
    return new Promise((resolve, reject) => {
      let abandoned = false;
      const failAfter = (ms: number, why: string) => {
        const fail = () => {
          abandoned = true;
          reject(new Error(why));
        };
        return scheduler.after(ms, fail, from);
      };
      if (to?.running === false) return failAfter(1, `${to.name} is not running`);
      if (mishap === "request lost") return failAfter(world.upTo(300), mishap);
      const timer = timeoutMs ? failAfter(timeoutMs, "no answer came") : undefined;
      const reply = (settle: () => void) => {
        scheduler.cancel(timer);
        if (mishap === "reply lost") failAfter(world.upTo(300), mishap);
        else if (mishap !== "request late") scheduler.after(this.#delay(mishap === "reply slow"), settle, from);
      };
      const arrive = async () => {
        try {
          const answer = await serve(() => abandoned || !from.running);
          reply(() => resolve(answer));
        } catch (error) {
          world.surprises.push(`${call.describe()} threw ${error.stack}`);
          reply(() => reject(error));
        }
      };
      if (mishap === "request late") failAfter(random.between(1, 20), mishap);
      if (mishap === "request late" && !writes) return;
      scheduler.after(cutMs + this.#delay(mishap === "request late" || mishap === "request slow"), arrive, to);
    });
  }

  #mishapOf({ from, service, writes, describe }: Call) {
    const { world } = this;
    const odds = this.odds[service];
    // Most calls are reads, and less can go wrong with those.
    if (!odds || !world.random.oneIn(writes ? odds : 3 * odds)) return undefined;
    const mishap = world.random.pick(MISHAPS);
    world.note?.(from.name, `${mishap}: ${describe()}`);
    if (writes) world.count(`${service}: ${mishap}`);
    return mishap;
  }

  #delay(long: boolean): number {
    if (!long) return this.world.random.between(1, 20) / 10;
    const ms = this.world.upTo(DELAY_MS_MAX);
    this.clearAt = Math.max(this.clearAt, this.world.scheduler.now + ms);
    return ms;
  }
}
