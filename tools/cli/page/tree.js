// The table of layers. Only the rows in view are in the document, so its size does not matter.
import { byId, duration, html, quantity } from "./format.js";
import { matching, pathOf, shownRows } from "./model.js";

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(layer: Layer) => string | number | null} value
 * @property {(value: number) => string} [format] Text has none.
 */

const rowHeightPx = 26;

/**
 * Those that some layer has a value in.
 * @type {(layers: Layer[], wholeNs: number) => Column[]}
 */
function columnsFor(layers, wholeNs) {
  /** @type {Column[]} */
  const all = [
    { title: "Layer", value: (layer) => layer.name },
    { title: "Op", value: (layer) => layer.op || null },
    {
      title: "Calls",
      value: (layer) => layer.calls,
      format: (calls) => calls.toLocaleString("en"),
    },
    { title: "Total", value: (layer) => layer.totalNs, format: duration },
    {
      title: "%",
      value: (layer) => (100 * layer.totalNs) / (wholeNs || 1),
      format: (share) => share.toFixed(1),
    },
    { title: "Self", value: (layer) => layer.selfNs, format: duration },
    { title: "Mean", value: (layer) => layer.meanNs, format: duration },
    { title: "p99", value: (layer) => layer.p99Ns, format: duration },
    { title: "GPU", value: (layer) => layer.deviceNs, format: duration },
    { title: "Params", value: (layer) => layer.params, format: quantity },
    { title: "MACs", value: (layer) => layer.macs, format: quantity },
    { title: "GFLOP/s", value: (layer) => layer.gflops, format: quantity },
    { title: "Headroom", value: (layer) => layer.headroomNs, format: duration },
  ];
  return all.filter((column) => layers.some((layer) => column.value(layer) !== null));
}

export class LayerTree {
  /**
   * @param {LayerNode[]} nodes
   * @param {{select: (node: LayerNode) => void, zoom: (node: LayerNode | null) => void}} listener
   */
  constructor(nodes, listener) {
    this.nodes = nodes;
    this.listener = listener;
    this.roots = nodes.filter((node) => node.parent === null);
    const wholeNs = this.roots.reduce((sum, root) => sum + root.layer.totalNs, 0);
    this.columns = columnsFor(
      nodes.map((node) => node.layer),
      wholeNs,
    );
    /** @type {{column: Column, isAscending: boolean} | null} */
    this.sorting = null;
    /** @type {LayerNode[] | null} */
    this.matches = null;
    /** @type {LayerNode[]} */
    this.rows = [];
    /** @type {LayerNode | null} */
    this.selected = null;

    this.view = byId("tree");
    this.view.style.setProperty("--tree-width", `${154 + 88 * this.columns.length}px`);
    this.view.addEventListener("scroll", () => this.draw());
    this.view.addEventListener("keydown", (event) => this.onKey(event));
    byId("tree-heading").append(...this.columns.map((column) => this.headingOf(column)));
    this.list();
  }

  /** @param {string} text */
  search(text) {
    this.matches = text.trim() === "" ? null : matching(this.nodes, text);
    byId("found").textContent = this.matches === null ? "" : `${this.matches.length} found`;
    this.view.scrollTop = 0;
    this.list();
  }

  /** @param {LayerNode} node */
  select(node) {
    this.selected = node;
    if (!this.rows.includes(node)) {
      for (let above = node.parent; above !== null; above = above.parent) above.isOpen = true;
      this.list();
    }
    const topPx = this.rows.indexOf(node) * rowHeightPx;
    const leastScrollPx = topPx + 2 * rowHeightPx - this.view.clientHeight;
    if (topPx >= 0)
      this.view.scrollTop = Math.max(Math.min(this.view.scrollTop, topPx), leastScrollPx);
    this.draw();
    this.listener.select(node);
  }

  /** @param {Column} column */
  headingOf(column) {
    const button = html("button", { type: "button" }, column.title);
    const heading = html(
      "div",
      { role: "columnheader", class: column.format ? "" : "text" },
      button,
    );
    // Its natural way, then the other, then back to the order of the calls.
    button.addEventListener("click", () => {
      const isNaturallyAscending = column.format === undefined;
      const clicks =
        this.sorting?.column !== column
          ? 1
          : this.sorting.isAscending === isNaturallyAscending
            ? 2
            : 0;
      this.sorting =
        clicks === 0 ? null : { column, isAscending: (clicks === 1) === isNaturallyAscending };
      this.view.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
      if (this.sorting !== null)
        heading.setAttribute("aria-sort", this.sorting.isAscending ? "ascending" : "descending");
      this.list();
    });
    return heading;
  }

  /**
   * Unknown comes last either way.
   * @type {(a: LayerNode, b: LayerNode) => number}
   */
  order = (a, b) => {
    if (this.sorting === null) return a.id - b.id;
    const { column, isAscending } = this.sorting;
    const [first, second] = [column.value(a.layer), column.value(b.layer)];
    if (first === null || second === null) return Number(first === null) - Number(second === null);
    const rising = first < second ? -1 : Number(first > second);
    return isAscending ? rising : -rising;
  };

  list() {
    this.rows = shownRows(this.roots, this.matches, this.order);
    this.view.setAttribute("aria-rowcount", String(this.rows.length + 1));
    byId("tree-rows").style.height = `${this.rows.length * rowHeightPx}px`;
    this.draw();
  }

  draw() {
    const first = Math.max(Math.floor(this.view.scrollTop / rowHeightPx) - 10, 0);
    const inView = this.rows.slice(first, first + 40);
    byId("tree-rows").replaceChildren(
      ...inView.map((node, offset) => this.rowOf(node, first + offset)),
    );
    const hasActiveRow = this.selected !== null && inView.includes(this.selected);
    this.view.setAttribute("aria-activedescendant", hasActiveRow ? `row-${this.selected?.id}` : "");
  }

  /**
   * @param {LayerNode} node
   * @param {number} position
   */
  rowOf(node, position) {
    const cells = this.columns.map(({ title, value, format }) => {
      const content = value(node.layer);
      const text = typeof content === "number" && format ? format(content) : String(content ?? "");
      const look =
        title === "%"
          ? { class: "share", style: `--share: ${text}%` }
          : { class: format ? "" : "text", style: "" };
      return html("div", { role: "gridcell", ...look }, text);
    });
    const isOpen = node.isOpen || this.matches !== null;
    const fold = html(
      "span",
      { class: "fold", "aria-hidden": true },
      node.children.length === 0 ? "" : isOpen ? "▾" : "▸",
    );
    fold.style.marginLeft = `${14 * Math.min(node.depth, 12)}px`;
    fold.addEventListener("click", () => this.setOpen(node, !node.isOpen));
    cells[0].prepend(fold);
    cells[0].title = pathOf(node);

    const row = html("div", { id: `row-${node.id}`, class: "row", role: "row" }, ...cells);
    row.style.top = `${position * rowHeightPx}px`;
    row.ariaRowIndex = String(position + 2);
    row.ariaLevel = String(node.depth + 1);
    row.ariaSelected = String(node === this.selected);
    if (node.children.length !== 0) row.ariaExpanded = String(isOpen);
    row.addEventListener("click", () => this.select(node));
    return row;
  }

  /**
   * @param {LayerNode} node
   * @param {boolean} isOpen
   */
  setOpen(node, isOpen) {
    node.isOpen = isOpen;
    this.list();
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const node = this.selected;
    if (event.target !== this.view || node === null || this.rows.length === 0) return;
    /** @type {(rows: number) => void} */
    const move = (rows) => {
      const position = Math.min(Math.max(this.rows.indexOf(node) + rows, 0), this.rows.length - 1);
      this.select(this.rows[position]);
    };
    const canFold = node.children.length !== 0 && this.matches === null;
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      ArrowDown: () => move(1),
      ArrowUp: () => move(-1),
      PageDown: () => move(12),
      PageUp: () => move(-12),
      Home: () => move(-Infinity),
      End: () => move(Infinity),
      ArrowRight: () =>
        canFold && !node.isOpen ? this.setOpen(node, true) : move(Math.sign(node.children.length)),
      ArrowLeft: () =>
        canFold && node.isOpen ? this.setOpen(node, false) : this.select(node.parent ?? node),
      Enter: () => this.listener.zoom(node),
      Escape: () => this.listener.zoom(null),
    };
    if (actions[event.key] !== undefined) event.preventDefault();
    actions[event.key]?.();
  }
}
