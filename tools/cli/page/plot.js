// Axes, grids and cursors for the charts.
import { html, movesThrough, onKeys, quantity, svg } from "./format.js";

/**
 * @typedef {object} Axis
 * @property {number} low
 * @property {number} high
 * @property {(value: number) => string} format
 * @property {boolean} [isLog]
 * @property {string} [title]
 */

/** Of the charts' font, on average. */
export const characterPx = 7;

/** @type {(value: number) => string} */
export const plain = (value) =>
  value < 1000 ? String(Number(value.toPrecision(3))) : quantity(value);

/**
 * Round values, about five of them.
 * @type {(axis: Axis) => number[]}
 */
function roundValuesOn({ low, high, isLog }) {
  /** @type {number[]} */
  const ticks = [];
  if (isLog && high / low > 8) {
    const multiples = high / low > 200 ? [1] : [1, 2, 5];
    for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power += 1) {
      ticks.push(...multiples.map((multiple) => multiple * 10 ** power));
    }
  } else {
    const unit = 10 ** Math.floor(Math.log10((high - low) / 5));
    const step = unit * ([1, 2, 5].find((multiple) => (high - low) / (unit * multiple) <= 6) ?? 10);
    for (let count = Math.ceil(low / step); count * step <= high; count += 1) {
      ticks.push(count * step);
    }
  }
  return ticks.filter((tick) => tick >= low && tick <= high);
}

/**
 * Those of them whose labels have room.
 * @type {(axis: Axis, scale: (value: number) => number, roomPx: number) => number[]}
 */
function ticksOn(axis, scale, roomPx) {
  /** @type {number[]} */
  const ticks = [];
  for (const tick of roundValuesOn(axis)) {
    const last = ticks.at(-1);
    if (last === undefined || Math.abs(scale(tick) - scale(last)) >= roomPx) ticks.push(tick);
  }
  return ticks;
}

/** @type {(axis: Axis, fromPx: number, toPx: number) => (value: number) => number} */
function scaleOf({ low, high, isLog }, fromPx, toPx) {
  /** @type {(value: number) => number} */
  const warp = isLog ? Math.log : (value) => value;
  return (value) =>
    fromPx + ((toPx - fromPx) * (warp(value) - warp(low))) / (warp(high) - warp(low));
}

/**
 * @param {string} label
 * @param {{width: number, height: number}} size
 * @param {Axis} across
 * @param {Axis} up
 */
export function plot(label, { width, height }, across, up) {
  const [left, right] = [56, width - 26];
  const [top, bottom] = [up.title ? 24 : 14, height - (across.title ? 36 : 20)];
  const x = scaleOf(across, left, right);
  const y = scaleOf(up, bottom, top);
  const viewBox = `0 0 ${width} ${height}`;
  const chart = svg("svg", { width, viewBox, role: "img", "aria-label": label });
  for (const tick of ticksOn(across, x, 8.5 * characterPx)) {
    const place = { class: "tick", x: x(tick), y: bottom + 16, "text-anchor": "middle" };
    chart.append(
      svg("line", { class: "grid", x1: x(tick), x2: x(tick), y1: top, y2: bottom }),
      svg("text", place, across.format(tick)),
    );
  }
  for (const tick of ticksOn(up, y, 18)) {
    chart.append(
      svg("line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, up.format(tick)),
    );
  }
  chart.append(
    svg("text", { x: right, y: height - 4, "text-anchor": "end" }, across.title ?? ""),
    svg("text", { x: 0, y: 12 }, up.title ?? ""),
  );
  return { chart, x, y, left, right, top, bottom };
}

/**
 * Text beside a point, on the side that has more room.
 * @type {(text: string, x: number, y: number, width: number) => SVGElement}
 */
export function labelAt(text, x, y, width) {
  const isLeft = x > width / 2;
  const place = { x: x + (isLeft ? -8 : 8), y, "text-anchor": isLeft ? "end" : "start" };
  return svg("text", { class: "label", ...place }, text);
}

/** @type {(event: MouseEvent, chart: Element) => {x: number, y: number}} */
export function placeOf({ clientX, clientY }, chart) {
  const { x, y } = chart.getBoundingClientRect();
  return { x: clientX - x, y: clientY - y };
}

/**
 * Lets the pointer, a finger and the keyboard move a mark along a chart's points.
 * @param {SVGElement} chart
 * @param {{count: number, first: number}} points
 * @param {(position: number) => void} show
 * @param {(xPx: number) => number} showAt Returns the position of the point that it went by.
 */
export function followCursor(chart, { count, first }, show, showAt) {
  let at = first;
  show(at);
  chart.setAttribute("tabindex", "0");
  chart.classList.add("cursor");
  onKeys(chart, () => movesThrough(count, at, (to) => show((at = to))));
  for (const type of /** @type {const} */ (["pointerdown", "pointermove"])) {
    chart.addEventListener(type, (event) => (at = showAt(placeOf(event, chart).x)));
  }
}

/** For what a chart's mark is on. */
export const readout = () => html("p", { class: "readout", role: "status" });
