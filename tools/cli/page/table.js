// Draws a listing. Only the rows in view are in the document, so its size does not matter.
import { placeColumns } from "./columns.js";
import { button, byId, counted, duration, html, movesThrough, onKeys, quantity } from "./format.js";

const rowHeightPx = 26;
const spareRows = 6; // on each side of those in view
const rowsInView = 27; // at most, as in page.css
const rowsInDocument = rowsInView + 2 * spareRows;

/** @type {(column: Column) => string} */
function classOf({ key, values }) {
  if (key === "name") return "name";
  return values === undefined && !["bound", "roof"].includes(key) ? "text" : "figure";
}

/**
 * A long name loses its middle, as those of kernels differ at either end.
 * @type {(name: string) => HTMLElement}
 */
function elidable(name) {
  const letters = [...name];
  const tail = letters.length > 24 ? letters.splice(-12).join("") : "";
  return html("span", { class: "own" }, html("span", {}, letters.join("")), tail);
}

/** @type {(listing: import("./model.js").Listing) => string} */
function matchesText(listing) {
  const { title, measure } = listing.table;
  const isByDevice = measure === "gpu";
  const count = listing.matches?.length ?? 0;
  if (count === 0) return title === "Tree" ? "No rows." : "No rows here. Tree has every path.";
  const { ns, macs, percent, deviceNs, apartNs } = listing.sumOfMatches();
  const parts = [
    ns > 0 && `${duration(ns)}${isByDevice ? " on the GPU" : ""}, ${percent.toFixed(1)} %`,
    macs > 0 && `${quantity(macs)} MACs, ${percent.toFixed(1)} %`,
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
    this.showsAllColumns = false;
    /** @type {Column[]} Those that are shown. */
    this.columns = [];
    this.view = byId("table");
    this.head = this.view.getElementsByTagName("thead")[0];
    this.body = this.view.getElementsByTagName("tbody")[0];
    this.view.addEventListener("scroll", () => this.draw());
    onKeys(this.view, () => this.keys());
    this.view.addEventListener("keydown", ({ defaultPrevented }) => {
      const name = this.body.querySelector("[aria-selected=true] .name");
      if (defaultPrevented) name?.scrollIntoView({ block: "nearest" });
    });
    byId("more-columns").addEventListener("click", () => {
      this.showsAllColumns = !this.showsAllColumns;
      this.layOut();
    });
  }

  /** @param {import("./model.js").Listing} listing */
  show(listing) {
    this.listing = listing;
    this.selected = null;
    this.lines = [];
    this.layOut();
    this.listFromTop();
  }

  layOut() {
    const scrollBarPx = 16;
    const { fontSize, fontFamily } = getComputedStyle(this.head);
    const roomPx = this.view.offsetWidth - scrollBarPx;
    const placed = placeColumns(this.listing.table, roomPx, `${fontSize} ${fontFamily}`);
    const shown = placed.filter(({ fits }) => fits || this.showsAllColumns || this.isPrinting);
    this.columns = shown.map(({ column }) => column);
    const headings = shown.map((one) => this.headingOf(one));
    this.head.replaceChildren(html("tr", { role: "row", "aria-rowindex": 1 }, ...headings));

    const more = byId("more-columns");
    const hidden = placed.filter(({ fits }) => !fits).map(({ column }) => column.title);
    more.hidden = hidden.length === 0;
    more.textContent = counted(hidden.length, "more column");
    more.title = hidden.join(", ");
    more.ariaPressed = String(this.showsAllColumns);
    this.markSort();
    this.draw();
  }

  markSort() {
    const { sorting } = this.listing;
    for (const [position, heading] of [...this.head.getElementsByTagName("th")].entries()) {
      const direction = sorting?.isAscending ? "ascending" : "descending";
      heading.ariaSort = this.columns[position] === sorting?.column ? direction : null;
    }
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
    this.layOut();
  }

  /** @param {PlacedColumn} placed */
  headingOf({ column, widthPx }) {
    const sort = () => {
      this.listing.sortBy(column);
      this.listFromTop();
    };
    const attributes = { role: "columnheader", class: classOf(column), "data-key": column.key };
    const heading = html("th", attributes, button(column.title, sort));
    heading.style.setProperty("--width", `${widthPx}px`);
    return heading;
  }

  listFromTop() {
    const { matches, table, isTree } = this.listing;
    this.markSort();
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
    cell.append(elidable(node.name), node.row.marks ?? "");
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
    const { columns } = this;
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

  get rows() {
    return this.lines.filter((line) => typeof line !== "string");
  }

  keys() {
    const { rows } = this;
    const node = this.selected ?? rows[0];
    if (rows.length === 0) return {};
    /** @type {(position: number) => void} */
    const go = (position) => this.select(rows[position]);
    const moves = movesThrough(rows.length, rows.indexOf(node), go, ["ArrowUp", "ArrowDown"]);
    const isOpen = this.canFold(node) && this.listing.isOpen(node);
    return {
      ...moves,
      ArrowRight: isOpen ? moves.ArrowDown : () => this.setOpen(node, true),
      ArrowLeft: () => (isOpen ? this.setOpen(node, false) : this.select(node.parent ?? node)),
      Enter: () => this.listener.zoom(node),
      Escape: () => this.listener.zoom(null),
    };
  }
}
