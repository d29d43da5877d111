export interface Bar {
  label: string;
  ratio: number;
}

const [LABEL_WIDTH, PLOT_WIDTH, ROW, TOP] = [380, 360, 22, 56];

/** Our rate over the fastest peer's, for each piece of work. */
export function chartOf(bars: Bar[]): string {
  const top = Math.ceil(Math.max(2, ...bars.map(({ ratio }) => ratio)));
  const x = (ratio: number) => (LABEL_WIDTH + (ratio / top) * PLOT_WIDTH).toFixed(1);
  const [width, height] = [LABEL_WIDTH + PLOT_WIDTH + 56, TOP + bars.length * ROW + 12];
  const grid = Array.from(
    { length: top + 1 },
    (_, ratio) =>
      `<path d="M${x(ratio)} ${TOP - 6}V${height - 10}" stroke="${ratio === 1 ? "#444" : "#ddd"}"/><text x="${x(ratio)}" y="${TOP - 12}" text-anchor="middle">${ratio}x</text>`,
  );
  const rows = bars.map(({ label, ratio }, at) => {
    const y = TOP + at * ROW;
    return (
      `<text x="${LABEL_WIDTH - 8}" y="${y + 12}" text-anchor="end">${label}</text>` +
      `<path d="M${x(0)} ${y + 8}H${x(ratio)}" stroke-width="14" stroke="${ratio >= 1 ? "#1f6f8b" : "#c2571a"}"/>` +
      `<text x="${Number(x(ratio)) + 5}" y="${y + 12}">${ratio.toFixed(2)}</text>`
    );
  });
  const title = "Statekeel's rate over its fastest peer's";
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" font-family="sans-serif" font-size="12" fill="#222">`,
    `<title>${title}</title><rect width="100%" height="100%" fill="#fff"/><text x="12" y="22" font-size="15">${title}</text>`,
    ...grid,
    ...rows,
    "</svg>\n",
  ].join("\n");
}
