/** What tells one write's bytes from every other's, wherever they turn up. */
export const markOf = (count: number) => `mark-${count}-end`;
export const marksIn = (text: string) => [...new Set(text.match(/mark-\d+-end/g))].sort();

export const STREAMS = ["state", "tasks", "calls"] as const;

interface Subject {
  stream: (typeof STREAMS)[number];
  /** A key, a task id or a principal. */
  name: string;
  owner?: string;
}

/** One write that the store had to keep. */
export interface Write extends Subject {
  /** As an export shows it, without its time and token. */
  change: { type: string; [field: string]: unknown };
  /** By the test's clock. */
  sentAt: number;
  answeredAt: number;
  purged: boolean;
  credential?: boolean;
  /** The store chooses these two, so the model learns them once and then holds the store to them. */
  revision?: string;
  time?: string;
}

/** One thing that a purge took, and that watchers must hear of. */
export interface Loss extends Subject {
  type: "key" | "task" | "events" | "calls";
  seq?: number;
  counted: boolean;
}

/** Every write in order. Nothing leaves it: a purged write is marked, for good. */
export class Journal {
  readonly writes: Write[] = [];
  losses: Loss[] = [];
  /** The rare situations that have come up, so that a test can tell that it was not idle. */
  readonly met = new Set<string>();
  /** When the request in hand was sent. */
  sentAt = 0;

  get live(): Write[] {
    return this.writes.filter(({ purged }) => !purged);
  }

  of(stream: Subject["stream"], name: string): Write[] {
    return this.writes.filter((write) => write.stream === stream && write.name === name);
  }

  liveOf(stream: Subject["stream"], name: string): Write[] {
    return this.of(stream, name).filter(({ purged }) => !purged);
  }

  add(fields: Omit<Write, "sentAt" | "answeredAt" | "purged">): Write {
    const write = { ...fields, sentAt: this.sentAt, answeredAt: Date.now(), purged: false };
    this.writes.push(write);
    return write;
  }

  purge(writes: Write[], loss?: Loss): void {
    for (const write of writes) write.purged = true;
    if (loss) this.losses.push(loss);
  }
}

export const marksOf = (writes: Write[]) => marksIn(JSON.stringify(writes.map(({ change }) => change)));

/** A record with no time is as old as its write. */
export const ageOf = (time: number, { sentAt }: Write) => (time > 0 && time < 1e11 ? time : sentAt / 1000);

/** A change from the feed or an export, in the form of the journal's. */
export const plain = ({ time, token, revision, cursor, sum, owner, reused_request_id, ...change }) => change;

export const nameOf = (change) => change.key ?? change.task_id ?? change.principal;

/** Order is promised only for each key, task or principal. */
export function byName(changes): Record<string, unknown[]> {
  const groups = {};
  for (const change of changes) groups[nameOf(change)] = [...(groups[nameOf(change)] ?? []), change];
  return groups;
}
