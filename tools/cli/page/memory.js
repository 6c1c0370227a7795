// The bytes in use of each pool, over the whole run.
import { bytes, caption, duration, linked, svg } from "./format.js";
import { followCursor, labelAt, plot, readout } from "./plot.js";

/** @type {(pool: Pool, width: number, follow: Follow) => Element[]} */
function poolChart({ name, peakBytes, endNs, wholeSinceNs, points, running }, width, follow) {
  const title = `${name}, peak ${bytes(peakBytes)}`;
  if (points.length === 0) return [caption(`${title}. The trace has no samples of it.`)];
  const { chart, x, y, left, right, top, bottom } = plot(
    `Memory in ${title}`,
    { width, height: 180 },
    { low: 0, high: Math.max(endNs, 10), format: duration },
    { low: 0, high: Math.max(peakBytes * 1.08, 10), format: bytes, title },
  );
  if (wholeSinceNs !== null) {
    const place = { x: left, y: top, width: x(wholeSinceNs) - left, height: bottom - top };
    chart.append(svg("rect", { class: "lost", ...place }));
  }
  const steps = points.map((point) => `H${x(point.ns).toFixed(1)}V${y(point.bytes).toFixed(1)}`);
  const start = `M${x(points[0].ns)},${wholeSinceNs === null ? bottom : y(points[0].bytes)}`;
  chart.append(
    svg("line", { class: "limit", x1: left, x2: right, y1: y(peakBytes), y2: y(peakBytes) }),
    svg("path", { class: "line", d: `${start}${steps.join("")}H${right}` }),
  );

  const highest = points.reduce((best, point) => (point.bytes > best.bytes ? point : best));
  const mark = svg("circle", { class: "mark selected", r: 4 });
  const words = readout();
  /** @type {(lead: string, ns: number, used: number, layer: Moment) => void} */
  const describe = (lead, ns, used, { path, link }) => {
    mark.setAttribute("transform", `translate(${x(ns)} ${y(used)})`);
    const where = path ? ["in ", linked(path, link, follow)] : ["outside any scope"];
    words.replaceChildren(`${lead}${bytes(used)} at ${duration(Math.round(ns))}, `, ...where, ".");
  };
  /** @type {(position: number) => void} */
  const show = (position) => {
    const point = points[position];
    describe(point === highest ? "Highest sample: " : "", point.ns, point.bytes, point);
  };
  /** @type {(xPx: number) => number} */
  const showAt = (xPx) => {
    const ns = Math.min(Math.max((xPx - left) / (right - left), 0), 1) * Math.max(endNs, 10);
    const position = points.findLastIndex((point) => point.ns <= ns);
    const layer = running.findLast((moment) => moment.ns <= ns) ?? running[0];
    if (ns < (wholeSinceNs ?? 0)) words.textContent = "The trace has no samples of this time.";
    else describe("", ns, points[position]?.bytes ?? 0, layer);
    return position;
  };
  followCursor(chart, { count: points.length, first: points.indexOf(highest) }, show, showAt);
  chart.append(mark, labelAt("peak", left, y(peakBytes) - 3, width));
  if (wholeSinceNs === null) return [chart, words];
  const lost = `The trace dropped samples from the shaded first ${duration(wholeSinceNs)}.`;
  const peak = highest.bytes < peakBytes ? " The peak is among them." : "";
  return [chart, words, caption(`${lost}${peak} A larger LAYERPROF_TRACE_EVENTS keeps more.`)];
}

/** @type {(profile: Profile, width: number, follow: Follow) => Element[]} */
export function memoryCharts({ pools, isOwn }, width, follow) {
  if (pools.length !== 0) return pools.flatMap((pool) => poolChart(pool, width, follow));
  const how = isOwn
    ? "layerprof run --malloc or PROFILE_GLOBAL_NEW() records it."
    : "For ggml, layerprof run --malloc records it; for PyTorch, profile_memory=True.";
  return [caption(`None was recorded. ${how}`)];
}
