// One table's rows as a tree, and which of them are listed after a search and a sort.
import { sum } from "./format.js";

/** Sorting by these keeps the tree. Any other column ranks the rows of all levels together. */
const keysWithinTree = ["name", "total_ns", "total_percent", "device_total_ns", "device_percent"];

/** Besides the name. */
const searchedKeys = ["op", "kernel", "library"];

/**
 * block[3] and block[0..31] are rows of one family.
 * @type {(text: string) => string}
 */
const familyOf = (text) => text.replace(/\[[\d.]+\]/g, "[]");

/**
 * As --match does: alternatives are parted by |, and one with no * or ? matches any part of a name.
 * @type {(search: string) => RegExp}
 */
function patternOf(search) {
  const globs = search.split("|").map((glob) => glob.trim());
  const alternatives = globs.filter(Boolean).map((glob) => {
    const escaped = glob.replace(/[.+^$(){}[\]\\]/g, "\\$&");
    if (!/[*?]/.test(glob)) return escaped;
    // A path can be given from any level on.
    const start = glob.includes("/") ? "(^|/)" : "^";
    return `${start}${escaped.replace(/\*+/g, ".*").replaceAll("?", ".")}$`;
  });
  return new RegExp(alternatives.join("|"), "i");
}

/**
 * Puts block[2] before block[19].
 * @type {(text: string) => string}
 */
const naturalKey = (text) =>
  text.toLowerCase().replace(/\d+/g, (digits) => digits.padStart(12, "0"));

export class Listing {
  /** @param {Table} table */
  constructor(table) {
    this.table = table;
    /** @type {RowNode[]} */
    this.nodes = [];
    /** @type {RowNode[]} */
    const above = [];
    for (const [id, row] of table.rows.entries()) {
      const parent = above[row.depth - 1] ?? null;
      const name = table.columns[0].texts[id];
      const path = parent === null ? name : `${parent.path}/${name}`;
      // A large tree starts open only where the time is.
      const isOpen = table.rows.length <= 200 || row.depth === 0 || (row.percent ?? 0) >= 10;
      above[row.depth] = { row, id, name, path, parent, children: [], isOpen };
      this.nodes.push(above[row.depth]);
      parent?.children.push(above[row.depth]);
    }
    this.roots = this.nodes.filter((node) => node.parent === null);
    /** @type {{column: Column, isAscending: boolean} | null} */
    this.sorting = null;
    /** @type {RowNode[] | null} */
    this.matches = null;
    /** @type {Set<RowNode>} The rows above a match. */
    this.leading = new Set();
    /** @type {Set<RowNode>} A search has folds of its own, and leaves the others as they were. */
    this.openInSearch = new Set();
  }

  /** @param {string} key */
  column(key) {
    return this.table.columns.find((column) => column.key === key);
  }

  /**
   * The row that is most like one of another view: by its path, its name, or else its op.
   * @type {(node: RowNode, listing: Listing) => RowNode | undefined}
   */
  counterpartOf({ id, name, path }, listing) {
    const op = listing.column("op")?.texts[id];
    const ops = this.column("op")?.texts ?? [];
    /** @type {((node: RowNode) => boolean)[]} */
    const tests = [
      (node) => node.path === path,
      (node) => familyOf(node.path) === familyOf(path),
      (node) => node.name === name,
      (node) => familyOf(node.name) === familyOf(name),
      (node) => node.name === op || ops[node.id] === name,
    ];
    for (const test of tests) {
      const found = this.nodes.find(test);
      if (found !== undefined) return found;
    }
    return undefined;
  }

  /** @param {string} text */
  search(text) {
    const pattern = patternOf(text);
    const words = this.table.columns.filter(({ key }) => searchedKeys.includes(key));
    /** @type {(node: RowNode) => string[]} */
    const textsOf = ({ id, name, path, row }) =>
      text.includes("/")
        ? [path]
        : [name, row.wholeName ?? "", ...words.map(({ texts }) => texts[id])];
    /** @type {(node: RowNode) => boolean} */
    const isMatch = (node) => textsOf(node).some((part) => part !== "" && pattern.test(part));
    // A path's text is in those of all the rows below it.
    const isFirst = (/** @type {RowNode} */ { parent }) =>
      parent === null || !text.includes("/") || !isMatch(parent);
    this.matches = text.trim() === "" ? null : this.nodes.filter(isMatch).filter(isFirst);

    this.leading = new Set();
    for (const match of this.matches ?? []) {
      for (let node = match.parent; node && !this.leading.has(node); node = node.parent) {
        this.leading.add(node);
      }
    }
    this.openInSearch = new Set(this.leading);
  }

  /** The matches' time and share. One that is inside another counts once. */
  sumOfMatches() {
    const matches = new Set(this.matches);
    /** @type {(node: RowNode | null) => boolean} */
    const isInMatch = (node) => node !== null && (matches.has(node) || isInMatch(node.parent));
    const outermost = [...matches].filter((node) => !isInMatch(node.parent)).map(({ row }) => row);
    const main = outermost.filter((row) => !row.isApart);
    return {
      ns: sum(main.map((row) => row.ns)),
      macs: sum(main.map((row) => row.macs ?? 0)),
      percent: sum(main.map((row) => row.percent ?? 0)),
      deviceNs: sum(main.map((row) => row.deviceNs ?? 0)),
      apartNs: sum(outermost.map((row) => (row.isApart ? row.ns : 0))),
    };
  }

  /**
   * Its natural way, then the other, then back to the report's order.
   * @param {Column} column
   */
  sortBy(column) {
    const isAscending = column.values === undefined;
    if (this.sorting?.column !== column) this.sorting = { column, isAscending };
    else if (this.sorting.isAscending === isAscending) this.sorting.isAscending = !isAscending;
    else this.sorting = null;
  }

  get isTree() {
    const key = this.sorting?.column.key ?? "name";
    return this.table.isNested && keysWithinTree.includes(key);
  }

  /** @param {RowNode} node */
  isOpen(node) {
    return this.matches === null ? node.isOpen : this.openInSearch.has(node);
  }

  /** @type {(node: RowNode, isOpen: boolean) => void} */
  setOpen(node, isOpen) {
    if (this.matches === null) node.isOpen = isOpen;
    else if (isOpen) this.openInSearch.add(node);
    else this.openInSearch.delete(node);
  }

  /**
   * Empty cells come last either way, and rows with shares of their own after all others.
   * @returns {(a: RowNode, b: RowNode) => number}
   */
  order() {
    if (this.sorting === null) return (a, b) => a.id - b.id;
    const { column, isAscending } = this.sorting;
    const keys = column.values ?? column.texts.map((text) => naturalKey(text) || null);
    return (a, b) => {
      if (a.row.isApart !== b.row.isApart) return a.row.isApart ? 1 : -1;
      const first = keys[a.id];
      const second = keys[b.id];
      if (first === null || second === null)
        return Number(first === null) - Number(second === null);
      const rising = first < second ? -1 : Number(first > second);
      return isAscending ? rising : -rising;
    };
  }

  /** @returns {RowNode[]} */
  listed() {
    const order = this.order();
    if (!this.isTree) return [...(this.matches ?? this.nodes)].sort(order);
    const matches = new Set(this.matches);
    /** @type {RowNode[]} */
    const rows = [];
    /** @type {(siblings: RowNode[], showsAll: boolean) => void} */
    const list = (siblings, showsAll) => {
      const shown = siblings.filter(
        (node) => showsAll || matches.has(node) || this.leading.has(node),
      );
      for (const node of shown.sort(order)) {
        rows.push(node);
        if (this.isOpen(node)) list(node.children, showsAll || matches.has(node));
      }
    };
    list(this.roots, this.matches === null);
    return rows;
  }
}
