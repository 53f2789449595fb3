// The source of the chosen kernel, with each region's share in the margin, and its SASS and counters if the page has
// those.
import { countedCode, stallBar } from "./counters.js";
import { button, byId, element, refill } from "./dom.js";
import { regionButton } from "./statistics.js";
import { percentText } from "./text.js";

/** @typedef {import("./session").Session} Session */
/** @typedef {import("./subject").Subject} Subject */

/** So many lines stay visible above the region that is shown. */
const LINES_ABOVE = 2;

/**
 * The kernel's sites, the longest first. Sites of one region divide its share as its samples' time does.
 * @param {Subject} subject
 */
function sitesOf(subject) {
  const { entry, recording, layer } = subject;
  const timeOf = new Map(layer.sites.map(({ site, total_ns }) => [site, total_ns]));
  const found = recording.side.sites.flatMap(({ file, line }, site) => {
    const region = recording.regionName(site);
    const rows = entry.rows.filter((row) => row.region === region);
    const all = subject.sitesOf(region).reduce((sum, each) => sum + each.total_ns, 0);
    // With no samples, nothing says which of a region's sites this kernel ran.
    const only = recording.regionOfSite.filter((each) => each === recording.regionOfSite[site]).length === 1;
    if (rows.length === 0 || !(timeOf.has(site) || only)) return [];
    const part = all > 0 ? (timeOf.get(site) || 0) / all : 1;
    const [row] = [...rows].sort((a, b) => b.total_ns - a.total_ns);
    return [
      {
        site,
        file,
        line,
        region,
        role: row.role,
        share: row.share === null ? null : row.share * part,
        total: row.total_ns * part,
      },
    ];
  });
  return found.sort((a, b) => b.total - a.total);
}

export class SourcePanel {
  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.title = element("h2");
    this.text = element("div.scroll.code", { tabindex: "0" });
    byId("source").append(this.title, this.text);
    this.showsSass = false;
    this.key = "";
    session.on(["selection", "pin"], () => this.show());
  }

  /** Shows the site of the marked pass, or else the main site of the selected region or of the kernel. */
  show() {
    const { session } = this;
    const { state } = session;
    const subject = session.subjectInFocus();
    const sites = subject ? sitesOf(subject) : [];
    const focus =
      sites.find(({ site }) => site === state.pin[3]) ||
      sites.find(({ region }) => region === state.region) ||
      sites[0];
    const key = JSON.stringify([state.kernel, state.side, state.region, state.role, focus, this.showsSass]);
    if (key === this.key) return;
    this.key = key;
    if (!focus || !focus.file) {
      refill(this.title, ["Source"]);
      refill(this.text, [element("p", {}, "The capture names no source line for this kernel.")]);
      return;
    }
    const sass = session.data.sass.filter(
      ({ file, line, region }) =>
        subject.side === session.recordings.length - 1 &&
        file === focus.file &&
        line === focus.line &&
        region === focus.region,
    );
    const counters = subject.recording.side.counters.find(({ kernel }) => kernel === subject.entry.kernel);
    const counted = counters && counters.regions.find(({ region }) => region === focus.region);
    const toggle = () => {
      this.showsSass = !this.showsSass;
      this.show();
    };
    refill(this.title, [
      element("span", { title: focus.file }, `${focus.file.split("/").slice(-2).join("/")}:${focus.line}`),
      session.recordings.length > 1 && element("small", {}, `with the shares of ${subject.recording.side.title}`),
      (sass.length > 0 || counted !== undefined) &&
        button("", "Switch between the source and the region's SASS", toggle, this.showsSass ? "Source" : "SASS"),
    ]);
    const file = subject.recording.side.sources.find(({ name }) => name === focus.file);
    if (this.showsSass && counters && counted) {
      refill(this.text, [countedCode(counters, counted)]);
      this.text.scrollTop = 0;
    } else if (this.showsSass && sass.length) {
      refill(
        this.text,
        sass.flatMap(({ kernel, arch, code }) => [
          element("p", {}, `${focus.region} in ${kernel}, ${arch}`),
          element("pre", {}, code.join("\n")),
        ]),
      );
      this.text.scrollTop = 0;
    } else if (file && file.lines) {
      this.showLines(
        file,
        sites.filter((each) => each.file === focus.file),
        focus.site,
        counters,
      );
    } else {
      const why = file ? `${file.name} ${file.lacking}.` : "This page was made without source text.";
      refill(this.text, [
        element("p", {}, why),
        ...sites.map((each) => element("div.line", {}, this.margin(each), `${each.region}  ${each.file}:${each.line}`)),
      ]);
    }
  }

  /** @param {ReturnType<typeof sitesOf>[0]} site */
  margin({ region, role, share }) {
    const made = regionButton(this.session, region, role, share === null ? "·" : percentText(share));
    made.title = `${region}: its share of the life of ${role ? `role ${role}` : "the warps"}`;
    return element("span.share", {}, made);
  }

  /**
   * @param {import("./data").SourceFile} file @param {ReturnType<typeof sitesOf>} sites @param {number} focus
   * @param {import("./data").Counters | undefined} counters
   */
  showLines({ name, lines = [], spans = {} }, sites, focus, counters) {
    const own = counters ? counters.lines.filter(({ file }) => file === name) : [];
    const countedLines = new Map(own.map((each) => [each.line, each]));
    const rows = lines.map((text, number) => {
      const counted = countedLines.get(number + 1);
      const remark = counted ? counted.remark : "";
      return element(
        "div.line",
        {},
        element("span.share"),
        counters ? stallBar("span", counters, counted) : null,
        element("span.number", {}, `${number + 1}`),
        element("code", {}, text, remark !== "" && element("span.amiss", {}, remark)),
      );
    });
    const length = (/** @type {number} */ site) => spans[site][1] - spans[site][0];
    // Inner regions come last, and so their colours show.
    for (const each of [...sites].sort((a, b) => length(b.site) - length(a.site))) {
      const [first, last] = spans[each.site];
      for (const row of rows.slice(first - 1, last)) {
        row.style.setProperty("--region", this.session.color(each.region));
        row.classList.toggle("focus", each.site === focus || row.classList.contains("focus"));
      }
      rows[first - 1].children[0].append(...Array.from(this.margin(each).children));
    }
    refill(this.text, rows);
    this.text.scrollTop = rows[Math.max(spans[focus][0] - 1 - LINES_ABOVE, 0)].offsetTop;
  }
}
