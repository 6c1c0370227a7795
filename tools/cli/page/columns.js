// Which of a table's columns are shown, and how wide.
import { rangeOf, sum } from "./format.js";

/** Those that matter most come first, and any that is not here comes last. */
const keysByWeight =
  `name total_percent self_percent device_percent device_self_percent macs_percent
  total_ns device_total_ns self_ns device_self_ns calls macs params samples roof_percent headroom_ns
  op kernel barrier_percent bound gflop_per_s gb_per_s per_item_ns mean_ns device_mean_ns p99_ns
  output inputs library instructions layers`.split(/\s+/);

/** @type {(column: Column) => number} */
const rankOf = ({ key }) =>
  keysByWeight.includes(key) ? keysByWeight.indexOf(key) : keysByWeight.length;

/**
 * The rows that set a column's width may not be in the document, so it is measured here.
 * @type {(column: Column, rows: Row[], font: string) => number}
 */
function widthPxOf({ key, title, texts, values }, rows, font) {
  const ruler = /** @type {CanvasRenderingContext2D} */ (
    document.createElement("canvas").getContext("2d")
  );
  ruler.font = font;
  const longest = texts.reduce((most, text) => Math.max(most, text.length), 0);
  /** @type {Set<string>} */
  const candidates = new Set();
  for (const text of texts) {
    if (text.length >= longest - 1) candidates.add(text);
    if (candidates.size === 200) break;
  }
  const [, textPx] = rangeOf([...candidates].map((text) => ruler.measureText(text).width));
  ruler.font = `bold ${font}`;
  const contentPx = Math.max(textPx, ruler.measureText(`${title}▾`).width) + 13;
  if (key === "layers") return contentPx;
  if (key !== "name") return values === undefined ? Math.min(contentPx, 160) : contentPx;
  const [, depth] = rangeOf(rows.map((row) => row.depth));
  return Math.min(Math.max(contentPx + 40 + 12 * depth, 180), 400);
}

/**
 * Each column in the table's order, and whether it fits beside those that matter more.
 * @type {(table: Table, roomPx: number, font: string) => PlacedColumn[]}
 */
export function placeColumns({ columns, rows }, roomPx, font) {
  const placed = columns.map((column) => ({
    column,
    widthPx: Math.min(widthPxOf(column, rows, font), 0.5 * roomPx),
    fits: false,
  }));
  for (const one of [...placed].sort((a, b) => rankOf(a.column) - rankOf(b.column))) {
    const usedPx = sum(placed.map(({ widthPx, fits }) => (fits ? widthPx : 0)));
    if (usedPx + one.widthPx > roomPx) break;
    one.fits = true;
  }
  return placed;
}
