// Each layer's rate against its arithmetic intensity, under the hardware's roofs.
import {
  button,
  bytes,
  caption,
  counted,
  movesThrough,
  quantity,
  rangeOf,
  sum,
  svg,
} from "./format.js";
import { characterPx, placeOf, plain, plot } from "./plot.js";

/**
 * @typedef {{node: RowNode, intensity: number, gflops: number}} Point
 * @typedef {{x: number, y: number, r: number, ns: number, nodes: RowNode[]}} Dot
 * @typedef {{left: number, right: number, top: number, bottom: number}} Box
 */

/**
 * The time that its rate goes by.
 * @type {(node: RowNode) => number}
 */
const timeOf = ({ row }) => row.deviceNs ?? row.ns;

/**
 * The outermost rows that have an op, and any leaf with a cost outside those.
 * @type {(listing: import("./model.js").Listing) => Point[]}
 */
function pointsOf(listing) {
  const intensities = listing.column("intensity")?.values ?? [];
  const rates = listing.column("gflop_per_s")?.values ?? [];
  const ops = listing.column("op")?.texts ?? [];
  /** @type {Point[]} */
  const points = [];
  /** @type {(node: RowNode) => void} */
  const visit = (node) => {
    const [intensity, gflops] = [intensities[node.id], rates[node.id]];
    const earlier = points.length;
    if (!(ops[node.id] && intensity && gflops)) node.children.forEach(visit);
    if (points.length === earlier && intensity && gflops) points.push({ node, intensity, gflops });
  };
  listing.roots.forEach(visit);
  return points.sort((a, b) => timeOf(b.node) - timeOf(a.node));
}

/**
 * Points that would cover one another share a dot. The largest comes first.
 * @type {(points: Point[], x: (value: number) => number, y: (value: number) => number) => Dot[]}
 */
function dotsOf(points, x, y) {
  const cellPx = 9;
  /** @type {Map<string, Dot>} */
  const dots = new Map();
  for (const { node, intensity, gflops } of points) {
    const cell = `${Math.round(x(intensity) / cellPx)} ${Math.round(y(gflops) / cellPx)}`;
    const dot = dots.get(cell) ?? { x: x(intensity), y: y(gflops), r: 0, ns: 0, nodes: [] };
    dot.ns += timeOf(node);
    dot.nodes.push(node);
    dots.set(cell, dot);
  }
  const allNs = Math.max(sum(points.map(({ node }) => timeOf(node))), 1);
  for (const dot of dots.values()) dot.r = 3 + 9 * Math.sqrt(dot.ns / allNs);
  return [...dots.values()].sort((a, b) => b.ns - a.ns);
}

/** @type {(dot: Dot) => string} */
function nameOfDot({ nodes }) {
  const { name } = nodes[0];
  const short = name.length > 24 ? `${name.slice(0, 23)}…` : name;
  return nodes.length === 1 ? short : `${short} +${nodes.length - 1}`;
}

/** @type {(a: Box, b: Box) => boolean} */
const overlap = (a, b) =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/**
 * Names the largest dots, each on a side where it covers no other dot and no other name.
 * @type {(dots: Dot[], frame: Box) => SVGElement[]}
 */
function labelsOf(dots, frame) {
  const [mostLabels, tall, gap] = [6, 16, 2];
  const taken = dots.map(({ x, y, r }) => ({
    left: x - r,
    right: x + r,
    top: y - r,
    bottom: y + r,
  }));
  /** @type {SVGElement[]} */
  const labels = [];
  for (const dot of dots.slice(0, 2 * mostLabels)) {
    const { x, y, r } = dot;
    const wide = nameOfDot(dot).length * characterPx + 2 * gap;
    const corners = [
      [x + r + gap, y - tall / 2],
      [x - r - gap - wide, y - tall / 2],
      [x - wide / 2, y - r - gap - tall],
      [x - wide / 2, y + r + gap],
    ];
    const box = corners
      .map(([left, top]) => ({ left, top, right: left + wide, bottom: top + tall }))
      .filter(({ left, right }) => left >= frame.left && right <= frame.right)
      .find((candidate) => !taken.some((other) => overlap(candidate, other)));
    if (box === undefined || labels.length === mostLabels) continue;
    taken.push(box);
    const place = { x: box.left + wide / 2, y: box.bottom - 4, "text-anchor": "middle" };
    labels.push(svg("text", { class: "label", ...place }, nameOfDot(dot)));
  }
  return labels;
}

/**
 * A finger covers more than a dot, so the nearest is taken. Another tap picks its next row.
 * @type {(dots: Dot[], place: {x: number, y: number}, choice: Choice) => void}
 */
function pickNear(dots, place, { selected, select }) {
  const reachPx = 24;
  /** @type {(dot: Dot) => number} */
  const distance = ({ x, y }) => Math.hypot(x - place.x, y - place.y);
  const nearest = dots.reduce((best, dot) => (distance(dot) < distance(best) ? dot : best));
  const { nodes } = nearest;
  const next = selected === null ? 0 : nodes.indexOf(selected) + 1;
  if (distance(nearest) <= reachPx) select(nodes[next % nodes.length]);
}

/**
 * Through the rows, from the least arithmetic for each byte to the most.
 * @type {(listing: import("./model.js").Listing, choice: Choice) => Record<string, () => void>}
 */
export function rooflineKeys(listing, { selected, select }) {
  const points = pointsOf(listing).sort((a, b) => a.intensity - b.intensity);
  const at = points.findIndex(({ node }) => node === selected);
  return movesThrough(points.length, at, (to) => select(points[to].node));
}

/** @type {(dot: Dot, choice: Choice) => HTMLElement} */
function choicesIn({ nodes }, { select }) {
  const shown = nodes
    .slice(0, 8)
    .flatMap((node) => [button(node.path, () => select(node), { class: "link" }), ", "]);
  const rest = nodes.length > 8 ? ` and ${nodes.length - 8} more` : "";
  return caption(
    "This dot is ",
    ...shown.slice(0, -1),
    `${rest}. Each click on it picks the next.`,
  );
}

/** @type {(listing: import("./model.js").Listing, width: number, choice: Choice) => Element[]} */
export function roofline(listing, width, choice) {
  const { roofs } = listing.table;
  const points = pointsOf(listing);
  if (points.length === 0) return [caption("No row of this view has a count of FLOPs and bytes.")];

  /** @type {(values: number[], title: string) => import("./plot.js").Axis} */
  const around = (values, title) => {
    const [low, high] = rangeOf(values);
    return { low: low / 3, high: high * 3, isLog: true, format: plain, title };
  };
  const ridges = roofs.map(({ gflops, gbps }) => gflops / gbps);
  const across = around(
    points.map((point) => point.intensity).concat(ridges),
    "FLOPs for each byte",
  );
  const up = around(
    [...points, ...roofs].map(({ gflops }) => gflops),
    "GFLOP/s",
  );
  const { chart, x, y, left, top, bottom } = plot(
    "A roofline plot",
    { width, height: 290 },
    across,
    up,
  );

  const key = roofs.map(({ name, gflops, gbps }, position) => {
    const start = Math.max(across.low, up.low / gbps);
    const corners = [
      [start, start * gbps],
      [gflops / gbps, gflops],
      [across.high, gflops],
    ];
    const style = `--hue: ${(position * 137 + 20) % 360}`;
    const line = corners.map((corner) => `${x(corner[0])},${y(corner[1])}`).join(" ");
    chart.append(svg("polyline", { class: "roof", points: line, style }));
    const entry = caption(`${name}: ${quantity(gflops * 1e9)}FLOP/s, ${bytes(gbps * 1e9)}/s`);
    entry.classList.add("key");
    entry.style.cssText = style;
    return entry;
  });

  const dots = dotsOf(points, x, y);
  const chosen = dots.find(({ nodes }) => choice.selected && nodes.includes(choice.selected));
  for (const dot of dots) {
    const look = { class: dot === chosen ? "mark selected" : "mark" };
    const place = { cx: dot.x, cy: dot.y, r: dot.r };
    chart.append(svg("circle", { ...look, ...place }, svg("title", {}, nameOfDot(dot))));
  }
  chart.append(...labelsOf(dots, { left, right: width, top, bottom }));
  chart.addEventListener("click", (event) => pickNear(dots, placeOf(event, chart), choice));

  const time = points.some(({ node }) => node.row.deviceNs) ? "GPU time" : "time";
  return [
    chart,
    ...(chosen !== undefined && chosen.nodes.length > 1 ? [choicesIn(chosen, choice)] : []),
    ...key,
    caption(
      `${counted(points.length, "row")} in ${counted(dots.length, "dot")}, whose areas go by ${time}. `,
      roofs.length === 0
        ? "There are no roofs, as the profile has no peaks. The table's notes say how to give them."
        : "",
    ),
  ];
}
