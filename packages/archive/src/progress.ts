/** Hears how far a long job has come. */
export interface ProgressListener {
  show(label: string, done: number, total: number): void;
  clear(): void;
}
