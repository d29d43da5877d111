import { setFlagsFromString } from "node:v8";

/**
 * Suits V8's collector to a small heap that passes many buffers through. Left alone, it makes several full
 * collections a second, and wakes threads for each small one that take their time from Kafka and Redis.
 */
export function tuneCollector(): void {
  setFlagsFromString("--heap-growing-percent=150");
  setFlagsFromString("--no-parallel-scavenge");
}
