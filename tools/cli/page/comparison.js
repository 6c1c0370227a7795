// Two builds side by side, with the largest change first.
import {
  byId,
  caption,
  counted,
  duration,
  fillList,
  followTheme,
  html,
  rangeOf,
  svg,
} from "./format.js";

const countTitles = ["MACs", "Bytes", "Params", "Allocated", "Peak"];
const countUnits = [" MACs", "B", " parameters", "B", "B"];

/** @type {(count: string, kind: number) => string} */
const withCountUnit = (count, kind) =>
  count && `${count}${/\d$/.test(count) ? " " : ""}${countUnits[kind]}`.replace("  ", " ");

/** @type {(change: Change) => number} */
const addedNs = ({ sides }) => sides[1].usualNs - sides[0].usualNs;

/** @type {(side: Change["sides"][0]) => HTMLElement} */
function sideCell({ usualNs, runsNs }) {
  if (runsNs.length === 0) return html("td");
  const range = rangeOf(runsNs).map(duration).join(" to ");
  const spread = html("div", { class: "faint" }, runsNs.length > 1 ? range : "");
  return html("td", {}, duration(usualNs), spread);
}

/**
 * A dot for each run, with the base above. All rows have one scale: the ratio to the base's time.
 * @type {(change: Change, mostRatio: number) => SVGElement}
 */
function runsChart({ sides }, mostRatio) {
  const [width, height] = [220, 30];
  const baseNs = sides[0].usualNs || sides[1].usualNs || 1;
  /** @type {(ns: number) => number} */
  const x = (ns) => {
    const place = Math.log(ns / baseNs) / Math.log(mostRatio);
    return width / 2 + (width / 2 - 5) * Math.min(Math.max(place, -1), 1);
  };
  const chart = svg("svg", { width, height, role: "img", "aria-label": "Each run's time" });
  chart.append(svg("line", { class: "grid", x1: width / 2, x2: width / 2, y1: 0, y2: height }));
  for (const [side, { runsNs }] of sides.entries()) {
    const look = { class: side === 0 ? "mark base" : "mark", cy: 8 + 14 * side, r: 3.5 };
    for (const ns of runsNs) {
      chart.append(svg("circle", { ...look, cx: x(ns) }, svg("title", {}, duration(ns))));
    }
  }
  return chart;
}

/** @type {(changes: Change[]) => HTMLElement[]} */
function changesTable(changes) {
  const ratios = changes.flatMap(({ sides }) =>
    sides.flatMap(({ runsNs }) => runsNs.map((ns) => ns / (sides[0].usualNs || ns) || 1)),
  );
  const [low, high] = rangeOf(ratios);
  const mostRatio = Math.min(Math.max(high, 1 / low, 1.25), 4);
  const counts = [...countTitles.keys()].filter((kind) =>
    changes.some((change) => change.counts[kind]),
  );
  const titles = [
    "Layer",
    "Change",
    "A step",
    "Verdict",
    "Base",
    "New",
    "Runs",
    ...counts.map((kind) => countTitles[kind]),
  ];
  const body = html("tbody");
  for (const change of changes) {
    const added = addedNs(change);
    const timeLook = { class: change.verdict === "slower" ? "worse" : "" };
    const hasGrown = (/** @type {number} */ kind) => change.counts[kind].startsWith("+");
    const details = [
      change.rows > 1 ? counted(change.rows, "row") : "",
      change.isOnDevice ? "GPU" : "",
      change.statistic === "quartile" ? "" : `by the ${change.statistic}`,
      change.kernels,
      ...counts.filter(hasGrown).map((kind) => `${countTitles[kind]} grew`),
    ];
    const row = html(
      "tr",
      {},
      html(
        "td",
        {},
        change.label,
        html("div", { class: "faint" }, details.filter(Boolean).join(", ")),
      ),
      html("td", timeLook, change.change),
      html("td", {}, `${added < 0 ? "-" : "+"}${duration(Math.round(Math.abs(added)))}`),
      html("td", timeLook, change.verdict, html("div", { class: "faint" }, change.evidence)),
      ...change.sides.map(sideCell),
      html("td", {}, runsChart(change, mostRatio)),
      ...counts.map((kind) =>
        html(
          "td",
          { class: hasGrown(kind) ? "worse" : "" },
          withCountUnit(change.counts[kind], kind),
        ),
      ),
    );
    body.append(row);
  }
  const head = html("thead", {}, html("tr", {}, ...titles.map((title) => html("th", {}, title))));
  const scale = `from ${(1 / mostRatio).toFixed(2)} to ${mostRatio.toFixed(2)} times the base`;
  return [
    html("table", {}, head, body),
    caption(`Each dot is a run, with the base's above, ${scale}.`),
  ];
}

/** @type {(comparison: Comparison) => void} */
function showComparison({ conclusion, method, rest: restText, sides, changes }) {
  fillList("headlines", [conclusion, `Base: ${sides[0]}`, `New: ${sides[1]}`, method]);
  changes.sort(
    (a, b) =>
      Number(b.isRegression) - Number(a.isRegression) ||
      Math.abs(addedNs(b)) - Math.abs(addedNs(a)),
  );
  const news = changes.filter(({ isNews }) => isNews);
  const rest = changes.filter(({ isNews }) => !isNews);
  byId("news").append(...(news.length === 0 ? [caption("Nothing.")] : changesTable(news)));
  byId("rest-count").textContent = restText || "No other rows";
  const showRest = () => byId("rest-rows").append(...changesTable(rest));
  byId("rest").addEventListener("toggle", showRest, { once: true });
}

followTheme();
showComparison(JSON.parse(byId("data").textContent ?? ""));
