// Fills the page from its data, and keeps the table and the charts on the same layer.
import { icicle, latency, memory, roofline } from "./charts.js";
import { byId, duration, html } from "./format.js";
import { nodesOf, pathOf } from "./model.js";
import { LayerTree } from "./tree.js";

/** @type {(finding: Finding) => HTMLElement} */
function findingElement({ isWarning, message, evidence, atStakeNs, suggestion }) {
  const summary = html(
    "summary",
    {},
    message,
    html("span", { class: "faint" }, ` · ${duration(atStakeNs)} at stake`),
  );
  if (isWarning) summary.prepend(html("span", { class: "warning" }, "Warning: "));
  return html(
    "details",
    {},
    summary,
    html("p", { class: "faint" }, evidence),
    html("p", {}, `Try: ${suggestion}.`),
  );
}

/** @type {(profile: Profile) => void} */
function fillText(profile) {
  document.title = `${profile.title} · layerprof`;
  byId("title").textContent = profile.title || "layerprof";
  byId("headlines").append(...profile.headlines.map((line) => html("li", {}, line)));
  byId("notes").append(...profile.notes.map((line) => html("li", {}, line)));
  byId("environment").append(
    ...profile.environment.flatMap(({ key, value }) => [
      html("dt", {}, key),
      html("dd", {}, value),
    ]),
  );

  const findings = profile.findings.map(findingElement);
  const firstWarning = profile.findings.findIndex((finding) => finding.isWarning);
  findings[firstWarning]?.setAttribute("open", "");
  byId("findings").append(
    ...findings,
    firstWarning < 0 ? html("p", { class: "faint" }, "No warnings.") : "",
  );
}

function followTheme() {
  const { dataset } = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const follow = () => (dataset.theme = prefersDark.matches ? "dark" : "light");
  follow();
  prefersDark.addEventListener("change", follow);
  byId("theme").addEventListener(
    "click",
    () => (dataset.theme = dataset.theme === "dark" ? "light" : "dark"),
  );
}

/** @type {(tree: LayerTree) => void} */
function followSearch(tree) {
  const search = /** @type {HTMLInputElement} */ (byId("search"));
  search.addEventListener("input", () => tree.search(search.value));
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !tree.matches?.length) return;
    tree.select(tree.matches[0]);
    tree.view.focus();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search) return;
    event.preventDefault();
    search.focus();
  });
}

/** @type {(profile: Profile) => void} */
function show(profile) {
  const nodes = nodesOf(profile.layers);
  /** @type {LayerNode | null} */
  let zoomed = null;
  /** @type {(node: LayerNode | null) => void} */
  const zoom = (node) => {
    zoomed = node === zoomed ? null : node;
    drawCharts();
  };
  const tree = new LayerTree(nodes, { select: () => drawCharts(), zoom });

  /** @type {(id: string, draw: (width: number) => Element[]) => void} */
  const redraw = (id, draw) => byId(id).replaceChildren(...draw(byId(id).clientWidth));
  function drawCharts() {
    const { selected } = tree;
    const choice = { selected, select: (/** @type {LayerNode} */ node) => tree.select(node) };
    byId("latency-heading").textContent =
      selected === null ? "Latency" : `Latency of ${pathOf(selected)}`;
    redraw("icicle", (width) => [
      icicle(zoomed === null ? tree.roots : [zoomed], width, choice, zoom),
    ]);
    redraw("roofline", (width) => roofline(nodes, profile.roofs, width, choice));
    redraw("latency", (width) => latency(selected?.layer, width));
    redraw("memory", (width) => memory(profile.pools, width));
  }

  followTheme();
  followSearch(tree);
  fillText(profile);
  addEventListener("resize", drawCharts);
  if (nodes.length === 0) drawCharts();
  else tree.select(nodes[0]);
}

show(JSON.parse(byId("data").textContent ?? ""));
