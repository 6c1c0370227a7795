// Draws a listing. Only the rows in view are in the document, so its size does not matter.
import { button, byId, counted, duration, html, rangeOf } from "./format.js";

const rowHeightPx = 26;
const spareRows = 6; // on each side of those in view
const rowsInView = 16; // as in page.css
const rowsInDocument = rowsInView + 2 * spareRows;

/** @type {(column: Column) => string} */
function classOf({ key, values }) {
  if (key === "name") return "name";
  return values === undefined && !["bound", "roof"].includes(key) ? "text" : "figure";
}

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
  if (key !== "name") return values === undefined ? Math.min(contentPx, 180) : contentPx;
  const [, depth] = rangeOf(rows.map((row) => row.depth));
  return Math.min(Math.max(contentPx + 40 + 12 * depth, 220), 480);
}

/** @type {(listing: import("./model.js").Listing) => string} */
function matchesText(listing) {
  const { title, isByDevice } = listing.table;
  const count = listing.matches?.length ?? 0;
  if (count === 0) return title === "Tree" ? "No rows." : "No rows here. Tree has every path.";
  const { ns, percent, deviceNs, apartNs } = listing.sumOfMatches();
  const parts = [
    ns > 0 && `${duration(ns)}${isByDevice ? " on the GPU" : ""}, ${percent.toFixed(1)} %`,
    deviceNs > 0 && !isByDevice && `${duration(deviceNs)} on the GPU`,
    apartNs > 0 && `${duration(apartNs)} listed apart`,
  ];
  return `${counted(count, "row")}: ${parts.filter(Boolean).join("; ") || "no time"}`;
}

export class TableView {
  /**
   * @param {import("./model.js").Listing} listing
   * @param {{select: () => void, zoom: (node: RowNode | null) => void}} listener
   */
  constructor(listing, listener) {
    this.listing = listing;
    this.listener = listener;
    /** @type {(RowNode | string)[]} A text is the heading of the rows after it. */
    this.lines = [];
    /** @type {RowNode | null} */
    this.selected = null;
    this.isPrinting = false;
    this.view = byId("table");
    this.head = this.view.getElementsByTagName("thead")[0];
    this.body = this.view.getElementsByTagName("tbody")[0];
    this.view.addEventListener("scroll", () => this.draw());
    this.view.addEventListener("keydown", (event) => this.onKey(event));
  }

  /** @param {import("./model.js").Listing} listing */
  show(listing) {
    this.listing = listing;
    this.selected = null;
    const headings = listing.table.columns.map((column) => this.headingOf(column));
    this.head.replaceChildren(html("tr", { role: "row", "aria-rowindex": 1 }, ...headings));
    this.listFromTop();
  }

  /** @param {string} text */
  search(text) {
    this.listing.search(text);
    this.listFromTop();
  }

  /** @param {RowNode} node */
  select(node) {
    this.selected = node;
    if (!this.lines.includes(node)) {
      for (let above = node.parent; above; above = above.parent) this.listing.setOpen(above, true);
      this.list();
    }
    const topPx = this.lines.indexOf(node) * rowHeightPx;
    const leastScrollPx = topPx + 2 * rowHeightPx - this.view.clientHeight;
    this.view.scrollTop = Math.max(Math.min(this.view.scrollTop, topPx), leastScrollPx);
    this.draw();
    this.listener.select();
  }

  /** @param {boolean} isPrinting */
  setPrinting(isPrinting) {
    this.isPrinting = isPrinting;
    this.draw();
  }

  /** @param {Column} column */
  headingOf(column) {
    const sort = () => {
      this.listing.sortBy(column);
      this.listFromTop();
    };
    const attributes = { role: "columnheader", class: classOf(column), "data-key": column.key };
    const heading = html("th", attributes, button(column.title, sort));
    const { fontSize, fontFamily } = getComputedStyle(this.head);
    const widthPx = widthPxOf(column, this.listing.table.rows, `${fontSize} ${fontFamily}`);
    heading.style.setProperty("--width", `${widthPx}px`);
    return heading;
  }

  listFromTop() {
    const { matches, sorting, table, isTree } = this.listing;
    for (const [position, heading] of [...this.head.getElementsByTagName("th")].entries()) {
      const direction = sorting?.isAscending ? "ascending" : "descending";
      heading.ariaSort = table.columns[position] === sorting?.column ? direction : null;
    }
    const levels = table.isNested && !isTree ? "All levels together. " : "";
    byId("found").textContent = levels + (matches === null ? "" : matchesText(this.listing));
    this.view.scrollTop = 0;
    this.list();
  }

  list() {
    this.lines = this.listing.listed();
    const heading = this.listing.table.rows.find((row) => row.heading)?.heading;
    const firstApart = this.lines.findIndex((line) => typeof line !== "string" && line.row.isApart);
    if (heading && firstApart >= 0) this.lines.splice(firstApart, 0, heading);
    this.view.ariaRowCount = String(this.lines.length + 1);
    this.draw();
  }

  draw() {
    const firstInView = Math.floor(this.view.scrollTop / rowHeightPx);
    const first = this.isPrinting ? 0 : Math.max(firstInView - spareRows, 0);
    const lines = this.lines.slice(first, this.isPrinting ? Infinity : first + rowsInDocument);
    /** @type {(rows: number) => HTMLElement} */
    const spacer = (rows) => html("tr", { style: `height: ${rows * rowHeightPx}px` });
    const drawn = document.createDocumentFragment();
    for (const [offset, line] of lines.entries()) drawn.append(this.lineOf(line, first + offset));
    const rowsBelow = Math.max(this.lines.length - first - lines.length, 0);
    this.body.replaceChildren(spacer(first), drawn, spacer(rowsBelow));
    const isDrawn = this.selected !== null && lines.includes(this.selected);
    this.view.setAttribute("aria-activedescendant", isDrawn ? `row-${this.selected?.id}` : "");
  }

  /** @param {RowNode} node */
  nameCellOf(node) {
    const { isTree, table } = this.listing;
    const cell = html("div", { title: node.row.wholeName ?? node.path });
    if (isTree) {
      const isOpen = this.listing.isOpen(node);
      const sign = node.children.length === 0 ? "" : isOpen ? "▾" : "▸";
      const fold = html("span", { class: "fold", "aria-hidden": true }, sign);
      fold.style.setProperty("--depth", String(Math.min(node.row.depth, 12)));
      fold.addEventListener("click", () => this.setOpen(node, !isOpen));
      cell.append(fold);
    }
    cell.append(html("span", { class: "own" }, node.name), node.row.marks ?? "");
    if (table.isNested && !isTree && node.parent !== null) {
      cell.append(html("span", { class: "faint" }, ` in ${node.parent.path}`));
    }
    return cell;
  }

  /**
   * @param {RowNode | string} node
   * @param {number} position
   */
  lineOf(node, position) {
    const { columns } = this.listing.table;
    if (typeof node === "string") {
      const cell = html("td", { role: "gridcell", colspan: columns.length }, node);
      return html("tr", { role: "row", class: "heading" }, cell);
    }
    const share = columns.find(({ key }) => key.endsWith("percent"));
    const cells = columns.map((column) => {
      const text = column.texts[node.id];
      const content = column.key === "name" ? this.nameCellOf(node) : text;
      const cell = html("td", { role: "gridcell", class: classOf(column) }, content);
      if (column.values === undefined) cell.title = text;
      if (column === share) {
        cell.classList.add("share");
        cell.style.setProperty("--share", `${column.values?.[node.id] ?? 0}%`);
      }
      return cell;
    });
    const row = html("tr", { id: `row-${node.id}`, role: "row" }, ...cells);
    row.ariaRowIndex = String(position + 2);
    row.ariaLevel = String(node.row.depth + 1);
    row.ariaSelected = String(node === this.selected);
    if (this.canFold(node)) row.ariaExpanded = String(this.listing.isOpen(node));
    row.addEventListener("click", () => this.select(node));
    return row;
  }

  /** @param {RowNode} node */
  canFold(node) {
    return this.listing.isTree && node.children.length !== 0;
  }

  /** @type {(node: RowNode, isOpen: boolean) => void} */
  setOpen(node, isOpen) {
    this.listing.setOpen(node, isOpen);
    this.list();
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const rows = this.lines.filter((line) => typeof line !== "string");
    const node = this.selected ?? rows[0];
    if (event.target !== this.view || rows.length === 0) return;
    /** @type {(count: number) => void} */
    const move = (count) =>
      this.select(rows[Math.min(Math.max(rows.indexOf(node) + count, 0), rows.length - 1)]);
    const isOpen = this.canFold(node) && this.listing.isOpen(node);
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      ArrowDown: () => move(1),
      ArrowUp: () => move(-1),
      PageDown: () => move(12),
      PageUp: () => move(-12),
      Home: () => move(-Infinity),
      End: () => move(Infinity),
      ArrowRight: () => (isOpen ? move(1) : this.setOpen(node, true)),
      ArrowLeft: () => (isOpen ? this.setOpen(node, false) : this.select(node.parent ?? node)),
      Enter: () => this.listener.zoom(node),
      Escape: () => this.listener.zoom(null),
    };
    if (actions[event.key] !== undefined) event.preventDefault();
    actions[event.key]?.();
    if (event.defaultPrevented) {
      this.body.querySelector("[aria-selected=true] .name")?.scrollIntoView({ block: "nearest" });
    }
  }
}
