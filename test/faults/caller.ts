import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Agent } from "undici";
import type { Outcome } from "./history.ts";
import type { Random } from "./random.ts";

/** Just over the API's hold. */
const PATIENT_MS = 10_000;
const ATTEMPTS = 3;

/** What all callers of one workload share. */
export class Network {
  readonly agent = new Agent();
  /** Answers that no fault excuses, such as a 400. */
  readonly surprises: string[] = [];

  constructor(
    readonly urls: string[],
    /** False for a release that has none. */
    readonly requestIds: boolean,
    /** Likewise. */
    readonly patches: boolean,
  ) {}
}

const usualRefusal = (name: string) =>
  name.endsWith(".get") ? 404 : /put|append|delete|commit/.test(name) ? 409 : undefined;

/** Revisions never repeat, so a write that is refused for naming one can never land later. */
const namesRevision = (body): boolean => !!body.if_revision || !!body.ops?.some(namesRevision);

/** One client's way to the store. It picks an API for each request, and now and then hangs up early. */
export class Caller {
  constructor(
    readonly network: Network,
    readonly random: Random,
    readonly secret: string,
  ) {}

  /** Undefined if no answer came that settles the matter. */
  async post(name: string, body: object, refusal = usualRefusal(name)) {
    const { network, random } = this;
    const signal = AbortSignal.timeout(
      random.oneIn(60) ? random.between(1, 8) : random.oneIn(12) ? PATIENT_MS : 700,
    );
    try {
      const response = await network.agent.request({
        origin: random.pick(network.urls),
        method: "POST",
        path: `/v1/${name}`,
        headers: { authorization: `Bearer ${this.secret}` },
        body: JSON.stringify(body),
        signal,
      });
      const [status, json] = [response.statusCode, await response.body.json()];
      if (status === 200 || status === refusal)
        return { status, json, revision: String(response.headers.etag ?? json.revision ?? "") };
      if ((status !== 503 && json.code !== "outcome_unknown") || /internal error/.test(json.detail))
        network.surprises.push(`${name}: ${JSON.stringify(json)}`);
    } catch {
      await sleep(20);
    }
    return undefined;
  }

  /** Sends a write. With an id, it is repeated while its outcome is unknown, and `again` repeats it once more. */
  async write(name: string, body: object, withId = this.random.oneIn(2)) {
    const id = withId && this.network.requestIds ? { request_id: randomUUID() } : undefined;
    const start = performance.now();
    const send = (request_age_ms?: number) => this.post(name, { ...body, ...id, request_age_ms });
    const again = id && (() => send(Math.ceil(performance.now() - start)));
    // A first attempt that a link holds back arrives after its repeat, so it states its age too.
    let answer = await send(id && !namesRevision(body) ? 0 : undefined);
    let attempts = 1;
    for (; again && !answer && attempts < ATTEMPTS; attempts++) answer = await again();
    // A refusal is not remembered, so an earlier attempt that is still on its way is judged afresh.
    const refusal: Outcome = attempts === 1 || namesRevision(body) ? "refused" : "unknown";
    const outcome: Outcome = !answer ? "unknown" : answer.status === 200 ? "ok" : refusal;
    return { outcome, answer: outcome === "unknown" ? undefined : answer, attempts, again };
  }

  /** Whether a write was acknowledged. */
  async stores(name: string, body: object): Promise<boolean> {
    return (await this.write(name, body)).outcome === "ok";
  }
}
