// The four charts. Each is drawn anew at the width that it has.
import { bytes, duration, html, quantity, svg } from "./format.js";
import { pathOf } from "./model.js";

/**
 * @typedef {object} Axis
 * @property {number} low
 * @property {number} high
 * @property {boolean} isLog
 * @property {(value: number) => string} format
 * @property {string} [title]
 *
 * @typedef {object} Choice
 * @property {LayerNode | null} selected
 * @property {(node: LayerNode) => void} select
 */

/** @type {(text: string) => HTMLElement} */
const nothing = (text) => html("p", { class: "faint" }, text);

/**
 * Round values, about five of them.
 * @type {(axis: Axis) => number[]}
 */
function ticksOf({ low, high, isLog }) {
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
    for (let count = Math.ceil(low / step); count * step <= high; count += 1)
      ticks.push(count * step);
  }
  return ticks.filter((tick) => tick >= low && tick <= high);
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
 * @param {number} width
 * @param {Axis} across
 * @param {Axis} up
 */
function plot(label, width, across, up) {
  const [height, left, right, top, bottom] = [250, 58, width - 24, 22, 212];
  const x = scaleOf(across, left, right);
  const y = scaleOf(up, bottom, top);
  const chart = svg("svg", { width, height, role: "img", "aria-label": label });
  for (const tick of ticksOf(across)) {
    chart.append(svg("line", { class: "grid", x1: x(tick), x2: x(tick), y1: top, y2: bottom }));
    chart.append(
      svg("text", { x: x(tick), y: bottom + 16, "text-anchor": "middle" }, across.format(tick)),
    );
  }
  for (const tick of ticksOf(up)) {
    chart.append(svg("line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }));
    chart.append(
      svg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, up.format(tick)),
    );
  }
  chart.append(svg("text", { x: right, y: height - 4, "text-anchor": "end" }, across.title ?? ""));
  chart.append(svg("text", { x: 0, y: 12 }, up.title ?? ""));
  return { chart, x, y };
}

/** @type {(value: number) => string} */
const plain = (value) => (value < 1000 ? String(Number(value.toPrecision(3))) : quantity(value));

/** @type {(name: string) => number} */
const hueOf = (name) =>
  [...name].reduce((hue, letter) => (hue * 31 + letter.charCodeAt(0)) % 360, 200);

/**
 * Each layer is as wide as its share of its parent. Those under a pixel are left out.
 * @type {(roots: LayerNode[], width: number, choice: Choice, zoom: (node: LayerNode) => void) => Element}
 */
export function icicle(roots, width, { selected, select }, zoom) {
  const levelPx = 24;
  const chart = svg("svg", {
    width,
    role: "img",
    "aria-label": "An icicle chart of the layers' times",
  });
  let levels = 0;
  /** @type {(nodes: LayerNode[], left: number, room: number, roomNs: number, level: number) => void} */
  const draw = (nodes, left, room, roomNs, level) => {
    // Work on other threads can come to more than its parent's time.
    const wholeNs = Math.max(
      roomNs,
      nodes.reduce((sum, node) => sum + node.layer.totalNs, 0),
      1,
    );
    for (const node of nodes) {
      const { name, op, totalNs } = node.layer;
      const wide = (room * totalNs) / wholeNs;
      if (wide >= 1 && level < 20) {
        const look = {
          class: node === selected ? "block selected" : "block",
          style: `--hue: ${hueOf(op || name)}`,
        };
        const block = svg("svg", {
          x: left,
          y: level * levelPx,
          width: wide,
          height: levelPx,
          ...look,
        });
        block.append(
          svg("title", {}, `${pathOf(node)}: ${duration(totalNs)}`),
          svg("rect", { width: wide, height: levelPx }),
        );
        if (wide > 30) block.append(svg("text", { x: 5, y: 16 }, name));
        block.addEventListener("click", (event) => (event.detail > 1 ? zoom(node) : select(node)));
        chart.append(block);
        levels = Math.max(levels, level + 1);
        draw(node.children, left, wide, totalNs, level + 1);
      }
      left += wide;
    }
  };
  draw(roots, 0, width, 0, 0);
  chart.setAttribute("height", String(levels * levelPx));
  return levels === 0 ? nothing("No time was recorded.") : chart;
}

/**
 * The layers with a cost that take the most time.
 * @type {(nodes: LayerNode[], roofs: Roof[], width: number, choice: Choice) => Element[]}
 */
export function roofline(nodes, roofs, width, { selected, select }) {
  const points = nodes
    .filter(({ layer }) => (layer.intensity ?? 0) > 0 && (layer.gflops ?? 0) > 0)
    .sort(
      (a, b) =>
        Number(b === selected) - Number(a === selected) || b.layer.totalNs - a.layer.totalNs,
    )
    .slice(0, 300)
    .map((node) => ({
      node,
      intensity: node.layer.intensity ?? 1,
      gflops: node.layer.gflops ?? 1,
    }));
  if (points.length === 0) return [nothing("No layer has a count of FLOPs and bytes.")];

  /** @type {(values: number[], title: string) => Axis} */
  const around = (values, title) => ({
    low: Math.min(...values) / 3,
    high: Math.max(...values) * 3,
    isLog: true,
    format: plain,
    title,
  });
  const across = around(
    [...points.map((point) => point.intensity), ...roofs.map((roof) => roof.gflops / roof.gbps)],
    "FLOPs for each byte",
  );
  const up = around(
    [...points.map((point) => point.gflops), ...roofs.map((roof) => roof.gflops)],
    "GFLOP/s",
  );
  const { chart, x, y } = plot("A roofline plot", width, across, up);

  for (const [position, { gflops, gbps }] of roofs.entries()) {
    const start = Math.max(across.low, up.low / gbps);
    const corners = `${x(start)},${y(start * gbps)} ${x(gflops / gbps)},${y(gflops)} ${x(across.high)},${y(gflops)}`;
    chart.append(
      svg("polyline", {
        class: "roof",
        points: corners,
        "stroke-dasharray": ["", "6 4", "2 3", "10 3 2 3"][position],
      }),
    );
  }
  const mostNs = Math.max(...points.map(({ node }) => node.layer.totalNs), 1);
  for (const { node, intensity, gflops } of points.reverse()) {
    const place = {
      cx: x(intensity),
      cy: y(gflops),
      r: 3 + 6 * Math.sqrt(node.layer.totalNs / mostNs),
    };
    const mark = svg("circle", { class: node === selected ? "mark selected" : "mark", ...place });
    mark.append(svg("title", {}, `${pathOf(node)}: ${plain(gflops)} GFLOP/s`));
    mark.addEventListener("click", () => select(node));
    chart.append(mark);
  }
  const key = roofs.map(
    (roof, position) =>
      `${["Solid", "Dashed", "Dotted", "Dash and dot"][position]}: ${roof.name.toLowerCase()}.`,
  );
  return [
    chart,
    nothing(
      key.join(" ") ||
        "The profile has no peaks. Run it with LAYERPROF_ROOFLINE=1, or see --measure-peaks.",
    ),
  ];
}

/** @type {(layer: Layer | undefined, width: number) => Element[]} */
export function latency(layer, width) {
  const buckets = (layer?.histogram ?? []).map(([ns, calls]) => ({ ns: Math.max(ns, 1), calls }));
  if (layer === undefined || buckets.length === 0)
    return [nothing("There is no histogram of its calls.")];

  const across = {
    low: buckets[0].ns / 1.2,
    high: buckets[buckets.length - 1].ns * 1.2,
    isLog: true,
    format: duration,
  };
  const most = Math.max(...buckets.map((bucket) => bucket.calls), 5);
  const { chart, x, y } = plot(`A histogram of the calls of ${layer.name}`, width, across, {
    low: 0,
    high: most,
    isLog: false,
    format: plain,
    title: "Calls",
  });
  for (const { ns, calls } of buckets) {
    // A single slow call is the one to see, so no bar is under two pixels.
    const [wide, tall] = [Math.max(x(ns * 1.03) - x(ns), 2), Math.max(y(0) - y(calls), 2)];
    const bar = svg("rect", {
      class: "mark",
      x: x(ns) - wide / 2,
      y: y(0) - tall,
      width: wide,
      height: tall,
    });
    bar.append(svg("title", {}, `${calls} of about ${duration(ns)}`));
    chart.append(bar);
  }
  const { p50Ns, p99Ns } = layer;
  return p50Ns === null || p99Ns === null
    ? [chart]
    : [chart, nothing(`Median ${duration(p50Ns)}, p99 ${duration(p99Ns)}.`)];
}

/** @type {(pools: Pool[], width: number) => Element[]} */
export function memory(pools, width) {
  if (pools.length === 0) return [nothing("No allocations were recorded.")];
  return pools.map(({ name, peakBytes, points }) => {
    const title = `${name}, peak ${bytes(peakBytes)}`;
    if (points.length === 0) return nothing(`${title}. The trace has no samples of it.`);
    const [firstNs, lastNs] = [points[0][0], points[points.length - 1][0]];
    const across = {
      low: firstNs,
      high: Math.max(lastNs, firstNs + 10),
      isLog: false,
      format: duration,
    };
    const { chart, x, y } = plot(`Memory in ${title}`, width, across, {
      low: 0,
      high: Math.max(peakBytes, 10),
      isLog: false,
      format: bytes,
      title,
    });
    const steps = points.map(([ns, used]) => `H${x(ns).toFixed(1)}V${y(used).toFixed(1)}`);
    chart.append(
      svg("path", { class: "line", d: `M${x(firstNs)},${y(points[0][1])}${steps.join("")}` }),
    );
    return chart;
  });
}
