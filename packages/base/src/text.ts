export function formatCount(count: number | bigint): string {
  return count.toLocaleString("en");
}

export function counted(count: number | bigint, noun: string): string {
  return `${formatCount(count)} ${noun}${Number(count) === 1 ? "" : "s"}`;
}
