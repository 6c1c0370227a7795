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
export const duration = (ns) => withUnit(ns, ["ns", "us", "ms", "s"]);

/** @type {(count: number) => string} */
export const quantity = (count) => withUnit(count, ["", "k", "M", "G", "T", "P"]);

/** @type {(count: number) => string} */
export const bytes = (count) => withUnit(count, ["B", "kB", "MB", "GB", "TB"]);

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) =>
  `${String(count).replace(/\B(?=(\d{3})+$)/g, ",")} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(values: number[]) => number} */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/**
 * Math.min(...values) would overflow the stack on a large table.
 * @type {(values: number[]) => [low: number, high: number]}
 */
export const rangeOf = (values) => [
  values.reduce((low, value) => Math.min(low, value), Infinity),
  values.reduce((high, value) => Math.max(high, value), -Infinity),
];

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

/** @type {(...children: (Node | string)[]) => HTMLElement} */
export const caption = (...children) => html("p", { class: "faint" }, ...children);

/** @type {(text: string, onClick: () => void, attributes?: Attributes) => HTMLElement} */
export function button(text, onClick, attributes = {}) {
  const made = html("button", { type: "button", ...attributes }, text);
  made.addEventListener("click", onClick);
  return made;
}

/**
 * Keys with a modifier are the browser's.
 * @type {(target: Element, actions: () => Record<string, (() => void) | undefined>) => void}
 */
export function onKeys(target, actions) {
  target.addEventListener("keydown", (happened) => {
    const event = /** @type {KeyboardEvent} */ (happened);
    if (event.target !== target || event.altKey || event.ctrlKey || event.metaKey) return;
    const action = actions()[event.key];
    if (action === undefined) return;
    event.preventDefault();
    action();
  });
}

/**
 * Keys that move through a list, which stop at its ends.
 * @type {(count: number, at: number, go: (to: number) => void, keys?: string[]) => Record<string, () => void>}
 */
export function movesThrough(count, at, go, [back, on] = ["ArrowLeft", "ArrowRight"]) {
  /** @type {(by: number) => () => void} */
  const move = (by) => () => count > 0 && go(Math.min(Math.max(at + by, 0), count - 1));
  return {
    [back]: move(-1),
    [on]: move(1),
    PageUp: move(-12),
    PageDown: move(12),
    Home: move(-Infinity),
    End: move(Infinity),
  };
}

/** @type {(name: string, link: Link | null, follow: Follow) => Node | string} */
export const linked = (name, link, follow) =>
  link === null ? name : button(name, () => follow(link), { class: "link" });

/**
 * A chart with no data is a line of text beside its heading.
 * @type {(id: string, draw: (width: number) => Element[]) => void}
 */
export function redraw(id, draw) {
  const section = /** @type {HTMLElement} */ (byId(id).closest("section"));
  section.classList.remove("empty");
  byId(id).replaceChildren(...draw(byId(id).clientWidth));
  section.classList.toggle("empty", byId(id).querySelector("svg") === null);
}

/** @type {(id: string) => HTMLElement} */
export function byId(id) {
  const found = document.getElementById(id);
  if (found === null) throw new Error(`The page has no #${id}.`);
  return found;
}

/** @type {(id: string, lines: string[]) => void} */
export function fillList(id, lines) {
  byId(id).replaceChildren(...lines.map((line) => html("li", {}, line)));
}

export function followTheme() {
  const { dataset } = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const follow = () => (dataset.theme = prefersDark.matches ? "dark" : "light");
  follow();
  prefersDark.addEventListener("change", follow);
  byId("theme").addEventListener("click", () => {
    dataset.theme = dataset.theme === "dark" ? "light" : "dark";
  });
}
