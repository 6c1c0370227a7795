// Keeps the table and the charts of a profile on the same steps, view and row.
import { button, byId, followTheme, html, onKeys, redraw } from "./format.js";
import { icicleKeys, icicles, scaleFor } from "./icicle.js";
import { memoryCharts } from "./memory.js";
import { Listing } from "./model.js";
import { roofline, rooflineKeys } from "./roofline.js";
import { stepCharts } from "./run.js";
import { showSelection } from "./selection.js";
import { TableView } from "./table.js";
import { fillNotes, fillText } from "./text.js";

/**
 * A button that is truly disabled would drop the focus.
 * @type {(id: string, isEnabled: boolean) => void}
 */
function setEnabled(id, isEnabled) {
  byId(id).ariaDisabled = String(!isEnabled);
}

class Explorer {
  /**
   * @param {Profile} profile
   * @param {string[]} tableTexts The JSON of each table.
   */
  constructor(profile, tableTexts) {
    this.profile = profile;
    this.tableTexts = tableTexts;
    /** @type {Listing[]} Each is made when it is first shown. */
    this.listings = [new Listing(JSON.parse(tableTexts[0]))];
    /** @type {RowNode | null} */
    this.zoomed = null;
    /** @type {Measure} Of the icicle, where the rows have both times. */
    this.chosenTime = "gpu";
    this.searchBox = /** @type {HTMLInputElement} */ (byId("search"));
    this.stepsBox = /** @type {HTMLSelectElement} */ (byId("kind-of-step"));
    this.table = new TableView(this.listings[0], {
      select: () => this.drawCharts(),
      zoom: (node) => this.zoom(node),
    });

    for (const { label } of profile.selections) {
      this.stepsBox.append(html("option", {}, label || "All steps"));
    }
    this.stepsBox.hidden = profile.selections.length === 1;
    this.stepsBox.addEventListener("change", () => this.showSteps());
    this.followCharts();
    this.followSearch();
    this.followWindow();
    this.showSteps();
    this.drawMemory();
  }

  get selection() {
    return this.profile.selections[this.stepsBox.selectedIndex];
  }

  /** @returns {Choice} */
  get choice() {
    return {
      selected: this.table.selected,
      select: (node) => this.select(node),
      zoom: (node) => this.zoom(node),
    };
  }

  get icicleRoots() {
    return this.zoomed === null ? this.table.listing.roots : [this.zoomed];
  }

  get hasBothTimes() {
    const { rows } = this.table.listing.table;
    const hasHostTime = (/** @type {Row} */ { hostNs, ns }) => (hostNs ?? ns) > 0;
    return rows.some((row) => row.deviceNs) && rows.some(hasHostTime);
  }

  get icicleScale() {
    const { table } = this.table.listing;
    return scaleFor(table, this.hasBothTimes ? this.chosenTime : table.measure);
  }

  followCharts() {
    byId("zoom-in").addEventListener("click", () => {
      if (this.table.selected?.children.length) this.zoom(this.table.selected);
    });
    byId("zoom-out").addEventListener("click", () => this.zoom(this.zoomed?.parent ?? null));
    for (const time of /** @type {const} */ (["gpu", "host"])) {
      byId(`by-${time}`).addEventListener("click", () => {
        this.chosenTime = time;
        this.drawCharts();
      });
    }
    onKeys(byId("icicle"), () => icicleKeys(this.icicleRoots, this.icicleScale, this.choice));
    onKeys(byId("roofline"), () => rooflineKeys(this.table.listing, this.choice));
  }

  followSearch() {
    const { searchBox, table } = this;
    searchBox.addEventListener("input", () => table.search(searchBox.value));
    searchBox.addEventListener("keydown", ({ key }) => {
      if (key !== "Enter") return;
      const matches = new Set(table.listing.matches);
      const top = table.rows.find((node) => matches.has(node));
      if (top === undefined) return;
      table.select(top);
      table.view.focus();
    });
    document.addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target === searchBox) return;
      event.preventDefault();
      searchBox.focus();
    });
  }

  followWindow() {
    // A phone's address bar changes the height at each scroll.
    let width = innerWidth;
    addEventListener("resize", () => {
      if (innerWidth === width) return;
      width = innerWidth;
      this.table.layOut();
      this.drawCharts();
      this.drawSteps();
      this.drawMemory();
    });
    addEventListener("beforeprint", () => {
      this.table.setPrinting(true);
      for (const finding of document.querySelectorAll("details")) finding.open = true;
    });
    addEventListener("afterprint", () => this.table.setPrinting(false));
  }

  /** Shows the chosen kind of step, in the same view if it has that. */
  showSteps() {
    const { views } = this.selection;
    const buttons = views.map(({ title, table }) => button(title, () => this.show(table)));
    byId("views").replaceChildren(...buttons);
    const same = views.find(({ title }) => title === this.table.listing.table.title);
    this.show((same ?? views[0]).table);
    this.drawSteps();
  }

  /** @param {number} position */
  show(position) {
    this.listings[position] ??= new Listing(JSON.parse(this.tableTexts[position]));
    const listing = this.listings[position];
    for (const [other, view] of [...byId("views").children].entries()) {
      view.ariaPressed = String(this.selection.views[other].table === position);
    }
    const { warnings } = this.profile;
    fillNotes(
      "notes",
      listing.table.notes.filter((note) => !warnings.some(({ text }) => text === note.text)),
    );
    const { selected, listing: earlier } = this.table;
    const kept = selected === null ? undefined : listing.counterpartOf(selected, earlier);
    this.zoomed = null;
    listing.search(this.searchBox.value);
    this.table.show(listing);
    const { rows } = this.table;
    const first = kept && (listing.matches === null || rows.includes(kept)) ? kept : rows[0];
    if (first === undefined) this.drawCharts();
    else this.table.select(first);
  }

  /** @param {RowNode} node */
  select(node) {
    if (this.searchBox.value !== "" && !this.table.lines.includes(node)) {
      this.searchBox.value = "";
      this.table.search("");
    }
    this.table.select(node);
  }

  /** @param {Link} link */
  follow({ table, row }) {
    if (this.stepsBox.selectedIndex !== 0) {
      this.stepsBox.selectedIndex = 0;
      this.showSteps();
    }
    if (this.table.listing !== this.listings[table]) this.show(table);
    this.select(this.table.listing.nodes[row]);
    this.table.view.focus({ preventScroll: true });
    byId("explorer").scrollIntoView();
  }

  /** @param {RowNode | null} node */
  zoom(node) {
    this.zoomed = node;
    this.drawCharts();
  }

  drawCharts() {
    const { listing, selected } = this.table;
    const { choice, icicleScale } = this;
    byId("icicle-heading").textContent = icicleScale.heading;
    byId("times").hidden = !this.hasBothTimes;
    for (const time of ["gpu", "host"]) {
      byId(`by-${time}`).ariaPressed = String(time === this.chosenTime);
    }
    byId("zoomed").textContent = this.zoomed === null ? "" : `Zoomed to ${this.zoomed.path}`;
    setEnabled("zoom-in", Boolean(selected?.children.length) && selected !== this.zoomed);
    setEnabled("zoom-out", this.zoomed !== null);
    redraw("icicle", (width) => icicles(this.icicleRoots, icicleScale, width, choice));
    redraw("roofline", (width) => roofline(listing, width, choice));
    byId("roofline").tabIndex = byId("roofline").querySelector("svg") === null ? -1 : 0;
    showSelection(selected, listing.table.measure);
  }

  drawSteps() {
    redraw("steps", (width) => stepCharts(this.profile.steps, this.selection.label, width));
  }

  drawMemory() {
    redraw("memory", (width) => memoryCharts(this.profile, width, (link) => this.follow(link)));
  }
}

const [profileLine, ...tableLines] = (byId("data").textContent ?? "").split("\n");
/** @type {Profile} */
const profileData = JSON.parse(profileLine);
followTheme();
fillText(profileData, (link) => explorer.follow(link));
const explorer = new Explorer(profileData, tableLines);
