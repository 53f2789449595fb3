// The table of each region's figures: the summary's for the whole kernel, or those of the selected passes.
import { sideText } from "./chart.js";
import { button, byId, element, refill, swatch } from "./dom.js";
import { RANGE_KEYS } from "./state.js";
import { counted, numberText, timeText } from "./text.js";

/** @typedef {import("./session").Session} Session */

/**
 * Selects a region, or all regions again if it is selected already.
 * @param {Session} session @param {string} region @param {string} role @param {...import("./dom").Child} children
 */
export function regionButton(session, region, role, ...children) {
  const { state } = session;
  const isChosen = state.region === region && (state.role === null || state.role === role);
  const roles = new Set(
    session.subjects.flatMap(({ entry }) => entry.rows.filter((row) => row.region === region).map((row) => row.role)),
  );
  const changes = {
    region: isChosen ? null : region,
    role: isChosen || roles.size < 2 ? null : role,
    duration: [],
    pin: [],
  };
  const made = button(".region", region, () => session.go(changes), ...children);
  made.setAttribute("aria-pressed", `${isChosen}`);
  return made;
}

/**
 * The selected passes in the form of the summary's rows.
 * @param {import("./tally").Tally} tally @returns {import("./data").Row[]}
 */
function talliedRows({ groups, subject }) {
  const { side } = subject.recording;
  return groups.flat().map((each) => ({
    region: side.regions[each.region].name,
    role: side.roles[each.role],
    share: null,
    samples: each.samples,
    count: each.passes,
    total_ns: each.total,
    estimated: each.passes !== each.samples,
    mean_ns: each.total / each.passes,
    p50_ns: each.percentile(500),
    p99_ns: each.percentile(990),
    max_ns: each.most,
  }));
}

/** @param {Session} session */
export function showStatistics(session) {
  const { state, subjects } = session;
  const isPart = RANGE_KEYS.some((key) => state[key].length);
  if (isPart && subjects.some(({ tally }) => !tally)) return;
  const rows = subjects.flatMap((subject) => {
    const own = isPart && subject.tally ? talliedRows(subject.tally) : subject.entry.rows;
    // A range of durations was chosen for one region, and means nothing for the others.
    return own
      .filter((row) => !state.duration.length || state.region === null || row.region === state.region)
      .map((row) => ({ row, subject }));
  });
  const order = subjects.flatMap(({ entry }) => entry.rows);
  const place = (/** @type {import("./data").Row} */ row) =>
    order.findIndex((each) => each.region === row.region && each.role === row.role);
  rows.sort((a, b) => place(a.row) - place(b.row));
  const samples = rows.reduce((sum, { row }) => sum + row.samples, 0);
  const estimated = rows.some(({ row }) => row.estimated);
  const partial = rows.some(({ row }) => row.samples < Math.round(row.count));
  const head = [
    "region",
    estimated ? "est. count" : "count",
    "mean",
    "p50",
    "p99",
    "max",
    estimated ? "est. total" : "total",
  ];
  const body = rows.map(({ row, subject }) => {
    const name = [
      swatch(session.color(row.region)),
      element("span", {}, sideText(session, subject) + row.region),
      row.role && element("small", {}, row.role),
    ];
    const times = [
      row.mean_ns,
      row.samples ? row.p50_ns : NaN,
      row.samples ? row.p99_ns : NaN,
      row.max_ns,
      row.total_ns,
    ];
    const cells = [numberText(row.count), ...times.map((ns) => (Number.isNaN(ns) ? "-" : timeText(ns)))];
    return element(
      "tr",
      {},
      element("th", { scope: "row" }, regionButton(session, row.region, row.role, ...name)),
      ...cells.map((text) => element("td", {}, text)),
    );
  });
  const basis = isPart
    ? `over ${counted(samples, "sample")} of this page`
    : partial
      ? `percentiles over ${counted(samples, "sample")}`
      : "";
  refill(byId("statistics"), [
    element("h2", {}, element("span", {}, isPart ? "Selected passes" : "All passes"), element("small", {}, basis)),
    element(
      "div.scroll",
      {},
      element(
        "table",
        {},
        element("thead", {}, element("tr", {}, ...head.map((text) => element("th", { scope: "col" }, text)))),
        element("tbody", {}, ...body),
      ),
    ),
  ]);
}
