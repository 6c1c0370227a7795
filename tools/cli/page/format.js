// Numbers as text, and elements whose text can never be taken for markup.

/** @type {(value: number, units: string[]) => string} */
function withUnit(value, units) {
  let power = 0;
  while (value >= 999.5 * 1000 ** power && power < units.length - 1) power += 1;
  const scaled = value / 1000 ** power;
  const isWhole = scaled >= 999.5 || (power === 0 && Number.isInteger(scaled));
  return `${isWhole ? Math.round(scaled) : scaled.toPrecision(3)} ${units[power]}`.trim();
}

/** @type {(ns: number) => string} */
export const duration = (ns) => withUnit(ns, ["ns", "µs", "ms", "s"]);

/** @type {(count: number) => string} */
export const quantity = (count) => withUnit(count, ["", "k", "M", "G", "T", "P"]);

/** @type {(count: number) => string} */
export const bytes = (count) => withUnit(count, ["B", "kB", "MB", "GB", "TB"]);

/** @typedef {Record<string, string | number | boolean>} Attributes */

/** @type {<E extends Element>(made: E, attributes: Attributes, children: (Node | string)[]) => E} */
function filled(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** @type {(tag: string, attributes?: Attributes, ...children: (Node | string)[]) => HTMLElement} */
export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Attributes, ...children: (Node | string)[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(id: string) => HTMLElement} */
export function byId(id) {
  const found = document.getElementById(id);
  if (found === null) throw new Error(`The page has no #${id}.`);
  return found;
}
