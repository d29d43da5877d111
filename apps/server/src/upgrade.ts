import { Backoff, type FatalError, handled, pause } from "@statekeel/base";
import { type Backends, forwardingTargets, upgradeBlocker } from "@statekeel/cluster";
import { decodeRow, FORMAT } from "@statekeel/machine";
import { FORMAT_VERSION, tooOld } from "@statekeel/schemas";
import { readableOffset } from "@statekeel/views";

const POLL_MS = 100;
/** Views that reach the log's end this soon after it was asked for have caught up. */
const CAUGHT_UP_MS = 1000;

/** This process's part in a change of format. `nextPhase` says when the newer processes take over. */
export class Upgrade {
  #caughtUp = false;

  constructor(
    private readonly backends: Backends,
    private readonly signal: AbortSignal,
  ) {
    const { membership, logger } = backends;
    handled(new Backoff(logger, "finish the upgrade").persist(() => this.#run(), signal));
    void membership.until(() => membership.phase === "superseded").then(() => logger.error(this.#tooOld().message));
  }

  /** For a process that does not serve. Throws the reason why it is not ready. */
  probe(): void {
    const { members, phase, self } = this.backends.membership;
    // An API is still of use, because it forwards.
    if (phase === "superseded" && !(self.roles.includes("api") && forwardingTargets(members, phase).length > 0))
      throw this.#tooOld();
    if (phase !== "standby") return;
    const blocker = this.#caughtUp
      ? upgradeBlocker(members, self.roles)
      : `the views of format ${FORMAT_VERSION} are being built`;
    if (blocker) throw new Error(blocker);
  }

  #tooOld(): FatalError {
    const { members, self } = this.backends.membership;
    return tooOld(members.reduce((newest, member) => (member.format > newest.format ? member : newest), self));
  }

  async #run(): Promise<void> {
    const { membership, views, log, logger } = this.backends;
    if (membership.phase === "standby") {
      logger.info(
        `processes of an older format serve the store, so this one builds the views of format ${FORMAT_VERSION} beside theirs`,
      );
      for (let startedAt = Number.NEGATIVE_INFINITY; performance.now() - startedAt > CAUGHT_UP_MS; ) {
        startedAt = performance.now();
        const ends = await Promise.all(log.partitions.map((partition) => partition.end()));
        await this.#untilEveryView((reached, _format, index) => reached >= (ends[index] as number));
      }
      this.#caughtUp = true;
      membership.noteCaughtUp();
    }
    await membership.until(() => membership.phase === "serving");
    await this.#untilEveryView((_reached, format) => format === FORMAT_VERSION);
    if (!(await views.readFormat().then((noted) => noted && noted.format >= FORMAT_VERSION)))
      await views.writeFormat({ format: FORMAT_VERSION, release: membership.self.release });
    if (membership.upgrading)
      logger.warn("purges do not reach the views of the older format until its last process has stopped");
    await membership.until(() => !membership.upgrading);
    if (await views.dropOlder(log.partitions.map(({ id }) => id)))
      logger.info("removed the views of older formats");
  }

  async #untilEveryView(
    isMet: (reached: number, format: number | undefined, index: number) => boolean,
  ): Promise<void> {
    const { identity, log, views } = this.backends;
    for (const { id } of log.partitions) {
      for (; ; await pause(POLL_MS, this.signal)) {
        this.signal.throwIfAborted();
        const { watermark, values } = await views.view(id).get([FORMAT]);
        if (isMet(readableOffset(watermark, identity.store), decodeRow(FORMAT, values[0])?.format, id.index)) break;
      }
    }
  }
}
