// The layers as a tree, and which of its rows are shown.

/**
 * In the order given. A large tree starts with only its top levels open.
 * @type {(layers: Layer[]) => LayerNode[]}
 */
export function nodesOf(layers) {
  /** @type {LayerNode[]} */
  const nodes = [];
  for (const [id, layer] of layers.entries()) {
    const parent = nodes[layer.parent] ?? null;
    const depth = parent === null ? 0 : parent.depth + 1;
    const node = {
      layer,
      id,
      depth,
      parent,
      children: [],
      isOpen: depth === 0 || layers.length <= 200,
    };
    nodes.push(node);
    parent?.children.push(node);
  }
  return nodes;
}

/** @type {(node: LayerNode) => string} */
export function pathOf(node) {
  return node.parent === null ? node.layer.name : `${pathOf(node.parent)}/${node.layer.name}`;
}

/** @type {(nodes: LayerNode[], search: string) => LayerNode[]} */
export function matching(nodes, search) {
  const wanted = search.trim().toLowerCase();
  return nodes.filter(({ layer }) => `${layer.name}\n${layer.op}`.toLowerCase().includes(wanted));
}

/**
 * Depth first. With matches, only they and the rows above them, whatever is folded.
 * @param {LayerNode[]} roots
 * @param {LayerNode[] | null} matches
 * @param {(a: LayerNode, b: LayerNode) => number} order
 * @returns {LayerNode[]}
 */
export function shownRows(roots, matches, order) {
  const kept = new Set(matches);
  for (const node of kept) {
    if (node.parent !== null) kept.add(node.parent);
  }
  /** @type {LayerNode[]} */
  const rows = [];
  /** @type {(siblings: LayerNode[]) => void} */
  const list = (siblings) => {
    for (const node of [...siblings].sort(order)) {
      if (matches !== null && !kept.has(node)) continue;
      rows.push(node);
      if (matches !== null || node.isOpen) list(node.children);
    }
  };
  list(roots);
  return rows;
}
