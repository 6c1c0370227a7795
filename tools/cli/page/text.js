// The parts of the page that are sentences.
import { byId, caption, counted, duration, html, linked, sum } from "./format.js";
import { wallBar } from "./run.js";

/** @type {(finding: Finding, follow: Follow) => HTMLElement} */
function findingOf({ isWarning, message, evidence, savingNs, suggestion }, follow) {
  const saving = savingNs === 0 ? "" : ` · a fix could save up to ${duration(savingNs)}`;
  const summary = html("summary", {}, message, html("span", { class: "faint" }, saving));
  if (isWarning) summary.prepend(html("span", { class: "warning" }, "Warning: "));
  const lines = evidence.map(({ name, rest, link }) => caption(linked(name, link, follow), rest));
  return html("details", {}, summary, ...lines, html("p", {}, `Try: ${suggestion}.`));
}

/** @type {(miss: Miss, follow: Follow) => HTMLElement} */
function missOf({ path, number, ns, deadlineNs, culprits }, follow) {
  const causes = culprits
    .slice(0, 3)
    .flatMap((culprit, position) => [
      position === 0 ? ": " : ", and ",
      linked(culprit.path.replace(`${path}/`, ""), culprit.link, follow),
      ` took ${duration(culprit.ns)} (usually ${duration(culprit.usualNs)})`,
    ]);
  const account = `Step ${number} of ${path} took ${duration(ns)} against ${duration(deadlineNs)}`;
  return html("li", {}, account, ...causes);
}

/** @type {(misses: Profile["misses"], follow: Follow) => void} */
function fillMisses({ count, listed }, follow) {
  byId("deadlines").hidden = count === 0;
  const unlisted = count - listed.length;
  const rest = ` ${unlisted} are not listed: the trace lacks them, or they are past the slowest thousand.`;
  byId("misses-count").textContent =
    `${counted(count, "step")} missed a deadline. The slowest come first.${unlisted > 0 ? rest : ""}`;
  byId("misses").append(...listed.map((miss) => missOf(miss, follow)));
}

/** @type {(id: string, notes: Note[]) => void} */
export function fillNotes(id, notes) {
  byId(id).replaceChildren(
    ...notes.map(({ rule, text }) => html("li", { "data-rule": rule }, text)),
  );
}

/** @type {(profile: Profile, follow: Follow) => void} */
export function fillText(profile, follow) {
  document.title = `${profile.title} · layerprof`;
  byId("title").textContent = profile.title || "layerprof";
  const hasBar = profile.wall.length !== 0;
  fillNotes(
    "headlines",
    profile.headlines.filter(({ rule }) => !hasBar || rule !== "wall_clock"),
  );
  byId("wall-clock").hidden = !hasBar;
  const wallNs = sum(profile.wall.map(({ ns }) => ns));
  byId("wall-heading").textContent = `Where the wall time of ${duration(wallNs)} went`;
  byId("wall").append(...wallBar(profile.wall));
  document.body.classList.toggle("model-alone", profile.isModelAlone === true);
  fillNotes("warnings", profile.warnings);
  for (const { key, value } of profile.environment) {
    byId("environment").append(html("dt", {}, key), html("dd", {}, value));
  }

  const findings = profile.findings.map((finding) => findingOf(finding, follow));
  const firstWarning = profile.findings.findIndex((finding) => finding.isWarning);
  findings[Math.max(firstWarning, 0)]?.setAttribute("open", "");
  byId("findings").append(...findings, findings.length === 0 ? caption("No warnings.") : "");
  byId("advice").classList.toggle("empty", findings.length === 0);
  fillMisses(profile.misses, follow);
}
