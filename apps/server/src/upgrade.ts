import { Backoff, type FatalError, handled, pause } from "@statekeel/base";
import { type Backends, forwardingTargets, rolloutBlocker } from "@statekeel/cluster";
import { decodeRow, FORMAT } from "@statekeel/machine";
import { FORMAT_VERSION, type PartitionId, tooOld } from "@statekeel/schemas";
import { readableOffset } from "@statekeel/views";

const POLL_MS = 250;
/** If the upgrade is called off, no purge would reach the new views, so they expire this long after it. */
const STANDBY_VIEWS_TTL_MS = 600_000;
/** Views that reach the log's end this soon after it was asked for have caught up. */
const CAUGHT_UP_MS = 1000;
/** They have fallen behind again, as when Redis was emptied, if it takes this long. */
const BEHIND_MS = 5000;

/** This process's part in a change of format. `nextPhase` says when the newer processes take over. */
export class Upgrade {
  constructor(
    private readonly backends: Backends,
    private readonly signal: AbortSignal,
  ) {
    const { membership, logger } = backends;
    handled(new Backoff(logger, "finish the upgrade").persist(() => this.#run(), signal));
    void membership.until(() => membership.phase === "superseded").then(() => logger.error(this.#tooOld().message));
  }

  /** For a process that does not serve. Throws the reason why it is not ready. */
  probe(rollout: boolean): void {
    const { members, phase, self, evidence } = this.backends.membership;
    // An API is still of use, because it forwards.
    if (phase === "superseded" && !(self.roles.includes("api") && forwardingTargets(members, phase).length > 0))
      throw this.#tooOld();
    if (phase !== "standby") return;
    const blocker = evidence.caughtUp
      ? rollout && rolloutBlocker(members, self.roles)
      : `the views of format ${FORMAT_VERSION} are being built`;
    if (blocker) throw new Error(blocker);
  }

  #tooOld(): FatalError {
    const { members, self } = this.backends.membership;
    return tooOld(members.reduce((newest, member) => (member.format > newest.format ? member : newest), self));
  }

  async #run(): Promise<void> {
    const { membership, views, log, logger } = this.backends;
    const partitionIds = log.partitions.map(({ id }) => id);
    if (membership.phase === "standby")
      logger.info(`on standby: building the views of format ${FORMAT_VERSION}, beside any older ones`);
    await this.#standBy(partitionIds);
    await views.setTtl(partitionIds, null);
    if (membership.phase !== "serving") return;

    while (!(await this.#look()).every(({ raised }) => raised)) await this.#pause();
    const noted = await views.readFormat();
    if (!noted || noted.format < FORMAT_VERSION)
      await views.writeFormat({ format: FORMAT_VERSION, release: membership.self.release });
    if (membership.upgrading) {
      logger.warn("purges do not reach the views of the older format until its last process has stopped");
      await views.retireOlder(partitionIds);
    }
    await membership.until(() => !membership.upgrading);
    if (await views.dropOlder(partitionIds)) logger.info("removed the views of older formats");
  }

  /** Follows the views for as long as this process is on standby. */
  async #standBy(partitionIds: PartitionId[]): Promise<void> {
    const { membership, views, log } = this.backends;
    for (
      let goal: { ends: number[]; askedAt: number } | undefined;
      membership.phase === "standby";
      await this.#pause()
    ) {
      goal ??= {
        askedAt: performance.now(),
        ends: await Promise.all(log.partitions.map((partition) => partition.end())),
      };
      const [found, { ends, askedAt }] = [await this.#look(), goal];
      await views.setTtl(partitionIds, STANDBY_VIEWS_TTL_MS);
      let { caughtUp } = membership.evidence;
      if (found.every(({ reached }, at) => reached >= (ends[at] as number))) {
        caughtUp ||= performance.now() - askedAt < CAUGHT_UP_MS;
        goal = undefined;
      } else if (performance.now() - askedAt > BEHIND_MS) caughtUp = false;
      membership.note({ caughtUp, raised: found.some(({ raised }) => raised) });
    }
  }

  /** How far each view has come, and whether its partition has this format. */
  #look(): Promise<{ reached: number; raised: boolean }[]> {
    const { identity, log, views } = this.backends;
    return Promise.all(
      log.partitions.map(async ({ id }) => {
        const { watermark, values } = await views.view(id).get([FORMAT]);
        return {
          reached: readableOffset(watermark, identity.store),
          raised: decodeRow(FORMAT, values[0])?.format === FORMAT_VERSION,
        };
      }),
    );
  }

  async #pause(): Promise<void> {
    await pause(POLL_MS, this.signal);
    this.signal.throwIfAborted();
  }
}
