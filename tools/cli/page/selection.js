// The panel of the selected row: its name, its calls, and the functions that ran in it.
import { byId, caption, counted, duration, html } from "./format.js";
import { histogram, latencyOf } from "./latency.js";

/** @type {(functions: NonNullable<Row["functions"]>) => HTMLElement[]} */
function functionLines({ samples, instructions, largest }) {
  const lines = largest.map(({ name, library, samples: own }) => {
    const percent = Math.round((100 * own) / samples);
    const from = html("span", { class: "faint" }, library ? ` (${library})` : "");
    return html("li", { title: name, style: `--share: ${percent}%` }, `${percent} % ${name}`, from);
  });
  const basis = [counted(samples, "sample"), instructions].filter(Boolean).join(", ");
  return [html("ul", {}, ...lines), caption(basis)];
}

/** @type {(row: Row) => string} */
function barrierText({ barrierNs, hostNs, ns }) {
  if (barrierNs === undefined) return "";
  const percent = ((100 * barrierNs) / (hostNs ?? ns)).toFixed(1);
  return `Its threads waited ${duration(barrierNs)} at barriers, ${percent} % of its time.`;
}

/** @type {(node: RowNode | null, measure: Measure) => void} */
export function showSelection(node, measure) {
  byId("selection").hidden = node === null;
  if (node === null) return;
  const { row, name, path, parent } = node;
  const hasCalls = measure === "host" || measure === "gpu";
  const latency = hasCalls ? latencyOf(node, measure === "gpu") : { lead: "", text: "", calls: [] };
  // It is the rows above that give way, and never the name.
  const above = html("span", { class: "above" }, html("bdi", {}, parent ? `${parent.path}/` : ""));
  const heading = byId("latency-heading");
  heading.replaceChildren(
    html("span", {}, latency.lead),
    above,
    html("span", { class: "own" }, name),
  );
  heading.title = path;

  const wholeName = row.wholeName === name ? "" : row.wholeName;
  const sentences = [latency.text, barrierText(row), row.note, wholeName];
  byId("latency-text").textContent = sentences.filter(Boolean).join(" ");
  byId("functions").replaceChildren(...(row.functions ? functionLines(row.functions) : []));
  byId("latency").hidden = latency.calls.length === 0;
  byId("latency").replaceChildren(...histogram(latency, byId("latency").clientWidth));
}
