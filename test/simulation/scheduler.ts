/** Whoever an event runs in. Its events wait while it is paused, and are dropped once it has ended. */
export interface Host {
  name: string;
  running: boolean;
  pausedUntil: number;
}

interface Event {
  at: number;
  order: number;
  host: Host | undefined;
  fire: (() => void) | undefined;
}

/** Far more than any schedule needs, so reaching it means that something spins. */
const EVENTS_MAX = 300_000;

const precedes = (a: Event, b: Event) => a.at < b.at || (a.at === b.at && a.order < b.order);

/** Virtual time. It fires one event, lets every promise that this settles run, and jumps to the next. */
export class Scheduler {
  now = 0;
  #order = 0;
  readonly #heap: Event[] = [];

  after(ms: number, fire: () => void, host?: Host): Event {
    return this.#push({ at: this.now + ms, order: this.#order++, host, fire });
  }

  cancel(event: Event | undefined): void {
    if (event) event.fire = undefined;
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  /** Fires events until `work` settles. The rest never fire. */
  run<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      let [settled, fired] = [false, 0];
      work.then(resolve, reject).then(() => {
        settled = true;
      });
      // A tick that a promise's callback queues runs only when no such callback is left.
      const queueTick = () => process.nextTick(step);
      const step = () => {
        if (settled) return;
        try {
          if (++fired > EVENTS_MAX) throw new Error(`the schedule has not ended after ${EVENTS_MAX} events`);
          this.#next()();
          Promise.resolve().then(queueTick);
        } catch (error) {
          reject(error);
        }
      };
      Promise.resolve().then(queueTick);
    });
  }

  #next(): () => void {
    while (this.#heap.length > 0) {
      const event = this.#pop();
      const { at, host, fire } = event;
      if (!fire || host?.running === false) continue;
      if (host && host.pausedUntil > at) {
        this.#push(Object.assign(event, { at: host.pausedUntil, order: this.#order++ }));
        continue;
      }
      this.now = at;
      return fire;
    }
    throw new Error("the schedule waits for something that will never happen");
  }

  #push(event: Event): Event {
    const heap = this.#heap;
    let at = heap.length;
    for (; at > 0 && precedes(event, heap[(at - 1) >> 1]); at = (at - 1) >> 1) heap[at] = heap[(at - 1) >> 1];
    heap[at] = event;
    return event;
  }

  #pop(): Event {
    const heap = this.#heap;
    const first = heap[0];
    const last = heap.pop();
    if (heap.length === 0) return first;
    let at = 0;
    for (let child = 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && precedes(heap[child + 1], heap[child])) child++;
      if (precedes(last, heap[child])) break;
      heap[at] = heap[child];
      at = child;
    }
    heap[at] = last;
    return first;
  }
}
