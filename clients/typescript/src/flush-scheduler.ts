export interface FlushPolicy {
  /** Into how many batches the work that is under way at once is split. */
  parts: number;
  /** The smallest batch that is sent before the end of the turn. */
  batchMin: number;
  /** By how much the estimate of that work shrinks with each batch. */
  decay: number;
}

/**
 * Decides when queued work is sent as a batch: at the end of the event loop's turn, or sooner if the queue
 * has its share of the recent concurrency. One large batch would leave each end idle while the other works.
 */
export class FlushScheduler {
  /** About how many items have lately been under way at once. */
  #concurrency = 0;
  #scheduled = false;

  constructor(
    private readonly flush: () => void,
    private readonly policy: FlushPolicy,
    private readonly defer: (work: () => void) => unknown = setImmediate,
  ) {}

  /** Call it after each item joins the queue. `underWay` counts the queued ones too. */
  queued(queueLength: number, underWay: number): void {
    this.#concurrency = Math.max(this.#concurrency, underWay);
    if (queueLength >= Math.max(this.policy.batchMin, this.#concurrency / this.policy.parts)) this.flush();
    if (this.#scheduled) return;
    this.#scheduled = true;
    this.defer(() => {
      this.#scheduled = false;
      this.flush();
    });
  }

  /** Call it once for each batch. */
  sent(): void {
    this.#concurrency *= this.policy.decay;
  }
}
