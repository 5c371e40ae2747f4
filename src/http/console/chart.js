import { h } from "./dom.js";
import { legend } from "./widgets.js";

/** @typedef {{ timeMs: number, values: Record<string, number | null> }} Sample */
/** @typedef {{ key: string, name: string, ink: string }} Series */

export const SPAN_MS = 60000;
const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [540, 190, 84, 10, 166];

/**
 * Adds a sample, and forgets those that have left the chart.
 * @param {Sample[]} samples
 * @param {Sample["values"]} values
 */
export function record(samples, values) {
  const timeMs = performance.now();
  samples.push({ timeMs, values });
  while (samples[0].timeMs < timeMs - SPAN_MS) samples.shift();
}

/**
 * The last minute of each series.
 * @param {Sample[]} samples
 * @param {Series[]} series
 * @param {{ label: string, format: (value: number) => string, fromZero?: boolean }} options
 */
export function chart(samples, series, { label, format, fromZero }) {
  const known = samples.flatMap(({ values }) => series.flatMap(({ key }) => values[key] ?? []));
  const low = fromZero || known.length === 0 ? 0 : Math.min(...known);
  const high = Math.max(low + 10, ...known);
  const endMs = samples.at(-1)?.timeMs ?? 0;
  /** @param {number} value */
  const y = (value) => (BOTTOM - ((value - low) / (high - low)) * (BOTTOM - TOP)).toFixed(1);

  const grid = [low, (low + high) / 2, high].flatMap((value) => [
    h("line", { x1: LEFT, x2: WIDTH, y1: y(value), y2: y(value) }),
    h("text", { x: LEFT - 8, y: y(value), dy: 4, "text-anchor": "end" }, format(value)),
  ]);
  const lines = series.map(({ key, ink }) => {
    const steps = samples.map(({ timeMs, values }, index) => {
      const value = values[key] ?? null;
      if (value === null) return "";
      const x = WIDTH - ((endMs - timeMs) / SPAN_MS) * (WIDTH - LEFT);
      const joined = (samples[index - 1]?.values[key] ?? null) !== null;
      return `${joined ? "L" : "M"}${x.toFixed(1)} ${y(value)}${joined ? "" : "h0"}`; // h0 is a dot.
    });
    return h("path", { class: ink, d: steps.join("") });
  });
  const frame = { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img" };
  return [
    h(
      "svg",
      { ...frame, "aria-label": label },
      grid,
      h("text", { x: LEFT, y: HEIGHT - 4 }, "a minute ago"),
      h("text", { x: WIDTH, y: HEIGHT - 4, "text-anchor": "end" }, "now"),
      lines,
    ),
    legend(series.map(({ ink, name }) => [ink, name])),
  ];
}
