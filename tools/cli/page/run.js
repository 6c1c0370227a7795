// The course of the run: where its wall time went, and how long each step took.
import { caption, counted, duration, html, rangeOf, sum, svg } from "./format.js";
import { hueOf } from "./icicle.js";
import { followCursor, labelAt, plain, plot, readout } from "./plot.js";

/** @type {(parts: Profile["wall"]) => HTMLElement[]} */
export function wallBar(parts) {
  const wholeNs = sum(parts.map(({ ns }) => ns));
  const bar = html("div", { class: "stack", "aria-hidden": true });
  const key = html("ul", { class: "legend" });
  for (const [position, { name, ns, isStep }] of parts.entries()) {
    const color = isStep
      ? `hsl(${hueOf(name)} 60% 55%)`
      : `color-mix(in srgb, var(--faint) ${position % 2 === 0 ? 35 : 65}%, var(--card))`;
    const text = `${name} ${duration(ns)}, ${((100 * ns) / wholeNs).toFixed(1)} %`;
    bar.append(html("div", { title: text, style: `flex: ${ns / wholeNs}; --color: ${color}` }));
    key.append(html("li", { style: `--color: ${color}` }, text));
  }
  return [bar, key];
}

/** @type {(steps: Steps, width: number) => Element[]} */
function stepChart({ label, count, firstHeld, deadlineNs, points }, width) {
  const [, mostNs] = rangeOf(points.map(([, ns]) => ns).concat(deadlineNs));
  const { chart, x, y, left, right } = plot(
    `The time of each step of ${label}`,
    { width, height: 150 },
    { low: firstHeld, high: Math.max(count - 1, firstHeld + 5), format: plain },
    { low: 0, high: Math.max(mostNs * 1.08, 10), format: duration, title: label },
  );
  const line = points.map(([number, ns]) => `${x(number).toFixed(1)},${y(ns).toFixed(1)}`);
  const mark = svg("circle", { class: "mark selected", r: 4 });
  chart.append(svg("polyline", { class: "line", points: line.join(" ") }), mark);
  if (deadlineNs !== 0) {
    const at = y(deadlineNs);
    chart.append(
      svg("line", { class: "limit", x1: left, x2: right, y1: at, y2: at }),
      labelAt(`deadline ${duration(deadlineNs)}`, right, at - 3, width),
    );
  }

  const slowest = points.reduce((best, point) => (point[1] > best[1] ? point : best));
  const words = readout();
  /** @type {(position: number) => void} */
  const show = (position) => {
    const [number, ns] = points[position];
    mark.setAttribute("transform", `translate(${x(number)} ${y(ns)})`);
    const which = points[position] === slowest ? ", the slowest," : "";
    words.textContent = `Step ${number}${which} took ${duration(ns)}.`;
  };
  /** @type {(xPx: number) => number} */
  const showAt = (xPx) => {
    const distances = points.map(([number]) => Math.abs(x(number) - xPx));
    const position = distances.indexOf(rangeOf(distances)[0]);
    show(position);
    return position;
  };
  followCursor(chart, { count: points.length, first: points.indexOf(slowest) }, show, showAt);
  if (firstHeld === 0) return [chart, words];
  const held = `The trace holds the last ${counted(count - firstHeld, "step")} of ${count}.`;
  return [chart, words, caption(`${held} A larger LAYERPROF_TRACE_EVENTS keeps more.`)];
}

/**
 * Those of the chosen kind, or else of the two that took the longest.
 * @type {(all: Steps[], chosen: string, width: number) => Element[]}
 */
export function stepCharts(all, chosen, width) {
  const shown = all.filter(({ label }) => chosen === "" || label === chosen).slice(0, 2);
  if (shown.length === 0) return [caption("The trace holds fewer than three steps.")];
  return shown.flatMap((steps) => stepChart(steps, width));
}
