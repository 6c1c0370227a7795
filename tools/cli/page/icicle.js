// Each row as a block under its parent's, as wide as its time or its MACs.
import { caption, counted, duration, html, movesThrough, quantity, sum, svg } from "./format.js";

const levelPx = 24;
const mostLevels = 20;

/**
 * @typedef {{node: RowNode, amount: number}} Part
 * @typedef {object} Scale What the widths stand for.
 * @property {string} heading
 * @property {(row: Row) => number} of
 * @property {(row: Row) => number} besideParent
 * @property {(amount: number) => string} format
 */

/** @type {(table: Table, measure: Measure) => Scale} */
export function scaleFor({ isNested, rows }, measure) {
  const time = isNested ? "time" : "self time";
  const none = () => 0;
  const ofTime = { besideParent: none, format: duration };
  if (measure === "macs") {
    const format = (/** @type {number} */ macs) => `${quantity(macs)} MACs`;
    return {
      heading: "Where the MACs are",
      of: (row) => row.macs ?? 0,
      besideParent: none,
      format,
    };
  }
  if (measure === "samples")
    return { ...ofTime, heading: "Where the sampled CPU time goes", of: (row) => row.ns };
  if (measure === "gpu")
    return { ...ofTime, heading: `Where the GPU's ${time} goes`, of: (row) => row.deviceNs ?? 0 };
  return {
    ...ofTime,
    heading: `Where the ${rows.some((row) => row.deviceNs) ? "host's " : ""}${time} goes`,
    of: (row) => row.hostNs ?? row.ns,
    besideParent: (row) => row.concurrentNs ?? 0,
  };
}

/** @type {(name: string) => number} */
export const hueOf = (name) =>
  [...name.replace(/\[.*/, "")].reduce(
    (hue, letter) => (hue * 31 + letter.charCodeAt(0)) % 360,
    200,
  );

class Icicle {
  /**
   * @param {Scale} scale
   * @param {number} width
   * @param {Choice} choice
   */
  constructor(scale, width, choice) {
    this.chart = svg("svg", { width, role: "img", "aria-label": scale.heading });
    this.scale = scale;
    this.choice = choice;
    this.levels = 0;
  }

  /** @type {(x: number, width: number, level: number, name: string, title: string) => SVGElement} */
  addBlock(x, width, level, name, title) {
    const block = svg("svg", { class: "block", x, y: level * levelPx, width, height: levelPx });
    block.append(svg("title", {}, title), svg("rect", { width, height: levelPx }));
    if (width > 30) block.append(svg("text", { x: 5, y: 16 }, name));
    this.chart.append(block);
    this.levels = Math.max(this.levels, level + 1);
    return block;
  }

  /** @type {(node: RowNode, x: number, width: number, level: number) => void} */
  addRow(node, x, width, level) {
    const { scale, choice } = this;
    const { row, name, path } = node;
    const block = this.addBlock(x, width, level, name, `${path}: ${scale.format(scale.of(row))}`);
    block.style.setProperty("--hue", String(hueOf(name)));
    block.classList.toggle("selected", node === choice.selected);
    block.addEventListener("click", ({ detail }) =>
      (detail > 1 ? choice.zoom : choice.select)(node),
    );
    if (row.barrierNs) {
      const waitedPx = (width * row.barrierNs) / scale.of(row);
      const place = { x1: width - waitedPx, x2: width, y1: levelPx - 3, y2: levelPx - 3 };
      block.append(svg("line", { class: "barrier", ...place }));
    }
    const children = node.children.map((child) => ({
      node: child,
      amount: scale.of(child.row) - scale.besideParent(child.row),
    }));
    const inside = Math.max(scale.of(row), sum(children.map(({ amount }) => amount)));
    if (level + 1 < mostLevels) this.addLevel(children, x, width / inside, level + 1);
  }

  /**
   * Rows too narrow to pick share one block, after the others.
   * @type {(parts: Part[], left: number, unitPx: number, level: number) => void}
   */
  addLevel(parts, left, unitPx, level) {
    const narrow = parts.filter(({ amount }) => amount > 0 && amount * unitPx < 2);
    for (const { node, amount } of parts.filter((part) => part.amount * unitPx >= 2)) {
      this.addRow(node, left, amount * unitPx, level);
      left += amount * unitPx;
    }
    const rest = sum(narrow.map(({ amount }) => amount));
    if (rest * unitPx < 1) return;
    const name = counted(narrow.length, "small row");
    const title = `${name}: ${this.scale.format(rest)}`;
    this.addBlock(left, rest * unitPx, level, name, title).classList.add("small");
  }
}

/**
 * Work that ran beside its parent is no part of the parent's time, so it has a chart of its own.
 * @type {(roots: RowNode[], scale: Scale, width: number, choice: Choice) => Element[]}
 */
export function icicles(roots, scale, width, choice) {
  const isAlone = roots.length === 1;
  const parts = roots.map((node) => ({ node, amount: scale.of(node.row) }));
  const main = parts.filter(({ node }) => isAlone || !node.row.isApart);
  const beside = parts.filter(({ node }) => !isAlone && node.row.isApart);
  /** @type {(node: RowNode) => void} */
  const findConcurrent = (node) => {
    for (const child of node.children) {
      const amount = scale.besideParent(child.row);
      if (amount > 0) beside.push({ node: child, amount });
      findConcurrent(child);
    }
  };
  roots.forEach(findConcurrent);

  const whole = sum(main.map(({ amount }) => amount));
  const aside = sum(beside.map(({ amount }) => amount));
  /** @type {(parts: Part[], across: number) => Element} */
  const draw = (parts, across) => {
    const icicle = new Icicle(scale, width, choice);
    icicle.addLevel(parts, 0, width / across, 0);
    icicle.chart.setAttribute("viewBox", `0 0 ${width} ${icicle.levels * levelPx}`);
    if (icicle.levels < mostLevels) return icicle.chart;
    return html("div", {}, icicle.chart, caption("Zoom in to see deeper levels."));
  };
  if (whole + aside === 0) return [caption("Nothing was recorded.")];
  const charts = whole === 0 ? [] : [draw(main, whole)];
  if (roots.some(({ row }) => row.barrierNs))
    charts.push(caption("The line under a block is the part that its threads waited at barriers."));
  if (aside === 0 || aside * width < whole) return charts;
  const size = aside > whole ? "on a scale of its own" : "on the same scale";
  const kind = beside.every(({ node }) => node.row.isApart)
    ? "Listed apart in the table"
    : "Beside their parents, or listed apart";
  const heading = caption(`${kind}: ${scale.format(aside)}, ${size}.`);
  return [...charts, heading, draw(beside, Math.max(whole, aside))];
}

/**
 * Sideways among the blocks under one parent, up to that, and down to the largest.
 * @type {(roots: RowNode[], scale: Scale, choice: Choice) => Record<string, () => void>}
 */
export function icicleKeys(roots, scale, { selected, select, zoom }) {
  const node = selected ?? roots[0];
  if (node === undefined) return {};
  /** @type {(nodes: RowNode[]) => RowNode[]} */
  const drawn = (nodes) => nodes.filter(({ row }) => scale.of(row) > 0);
  const siblings = drawn(roots.includes(node) ? roots : (node.parent?.children ?? roots));
  const [largest] = drawn(node.children).sort((a, b) => scale.of(b.row) - scale.of(a.row));
  return {
    ...movesThrough(siblings.length, siblings.indexOf(node), (to) => select(siblings[to])),
    ArrowUp: () => select(roots.includes(node) ? node : (node.parent ?? node)),
    ArrowDown: () => select(largest ?? node),
    Enter: () => zoom(node),
    Escape: () => zoom(null),
  };
}
