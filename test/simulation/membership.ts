/** By role, and then by the partition's index: the process that has it. */
export type Assignment = Record<"writer" | "projector", object[]>;

/** Stands in for `Membership`. A process believes whatever the schedule last told it. */
export class SimulatedMembership {
  readonly self = { release: "simulated" };
  assignment: Assignment = { writer: [], projector: [] };
  readonly #listeners = [];

  constructor(private readonly process: object) {}

  get members(): object[] {
    return [...new Set([this.process, ...this.assignment.writer, ...this.assignment.projector])];
  }

  learn(assignment: Assignment): void {
    this.assignment = assignment;
    for (const listener of this.#listeners) listener();
  }

  isAssigned(role: string, index: number): boolean {
    return this.assignment[role][index] === this.process;
  }

  onChange(listener: () => void): void {
    this.#listeners.push(listener);
  }

  refresh(): void {}
}
