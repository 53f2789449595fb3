// The column that the page opens on: the comparison, the findings, and each kernel with its regions.
import { byId, element, fill, refill, swatch } from "./dom.js";
import { findingState } from "./navigation.js";
import { toAddress } from "./state.js";
import { regionButton } from "./statistics.js";
import { counted, percentText, timeText } from "./text.js";

/** @typedef {import("./session").Session} Session */
/** @typedef {import("./data").Entry} Entry */

/** Besides the chosen kernel, so many of the first show their regions. */
const OPEN_KERNELS = 6;

/**
 * A link that can be copied, or opened in another tab. A plain click stays in this page, as a notebook needs.
 * @param {Session} session @param {import("./state").State} state @param {string} tag
 * @param {...import("./dom").Child} children
 */
function stateLink(session, state, tag, ...children) {
  const link = element(`a${tag}`, { href: toAddress(state) }, ...children);
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    session.go(state);
  });
  return link;
}

/** @param {NonNullable<import("./data").Data["comparison"]>} range */
function comparisonParts({ tables, notes }) {
  const made = tables.map(([head, ...rows]) => {
    const body = rows.map(([name, before, after, change, interval, launches, verdict]) => {
      const title = `${head[4]}: ${interval}; launches: ${launches}`;
      const outcome = element(
        "td",
        { "data-verdict": verdict },
        element("b", {}, change),
        element("small", {}, verdict),
      );
      return element(
        "tr",
        { title },
        element("th", { scope: "row" }, name),
        element("td", {}, before),
        element("td", {}, after),
        outcome,
      );
    });
    return element(
      "table.changes",
      {},
      element("tr", {}, ...head.slice(0, 4).map((text) => element("th", { scope: "col" }, text))),
      ...body,
    );
  });
  return [element("h2", {}, "What changed"), ...made, ...notes.map((note) => element("p.remark", {}, note))];
}

/** @param {Session} session */
function findingParts(session) {
  const cards = session.recordings.flatMap(({ side }, number) =>
    side.findings.map((finding) => {
      const state = findingState(session, number, finding);
      const { code, kernel, rank, file, line, share, stake_ns } = finding;
      const where = [
        session.recordings.length > 1 && side.title,
        kernel,
        rank !== null && `rank ${rank}`,
        file && `${file.split("/").pop()}:${line}`,
      ];
      const parts = [
        element(
          "div.heading",
          {},
          element("b", {}, code),
          element("span", { title: "The time at stake" }, `${percentText(share, 0)} · ${timeText(stake_ns)}`),
        ),
        element("div", {}, finding.text),
        element("small", {}, where.filter(Boolean).join(" · ")),
      ];
      return state ? stateLink(session, state, ".finding", ...parts) : element("div.finding", {}, ...parts);
    }),
  );
  return [
    element("h2", {}, "Findings"),
    ...(cards.length
      ? cards
      : [
          element(
            "p",
            {},
            session.data.sides.some((side) => side.samples)
              ? "No findings."
              : "There are no samples, and so no findings.",
          ),
        ]),
  ];
}

/** @param {Entry} entry */
function entryFacts({ launches, launches_lost, mean_ns, grid, block, registers, occupancy, probe_effect, kept_only }) {
  const shape = (/** @type {number[]} */ sizes) => sizes.join("×").replace(/(×1)+$/, "");
  const facts = [
    launches > 0 && `${launches_lost ? "at least " : ""}${counted(launches, "launch")} of ${timeText(mean_ns)}`,
    grid[0] > 0 && `grid ${shape(grid)}, block ${shape(block)}`,
    registers > 0 && counted(registers, "register"),
    occupancy > 0 && `occupancy ${percentText(occupancy, 0)}`,
    probe_effect !== null && `probe ${probe_effect < 0.01 ? "under 1%" : `about +${percentText(probe_effect, 0)}`}`,
    kept_only && "kept samples only",
  ];
  return facts.filter(Boolean).join(" · ");
}

/**
 * Each role's regions, with a bar for the share. Those of another kernel than the chosen one are links to it.
 * @param {Session} session @param {number} kernel @param {Entry} entry
 */
function regionParts(session, kernel, entry) {
  const colors = session.colorsOf(kernel);
  const cells = (
    /** @type {string} */ name,
    /** @type {string} */ color,
    /** @type {number | null} */ share,
    /** @type {string} */ mean,
  ) => {
    const bar = element("i");
    Object.assign(bar.style, { width: percentText(Math.min(share || 0, 1)), background: color });
    return [
      swatch(color),
      element("span", {}, name),
      element("span.bar", {}, bar),
      element("span.figure", {}, share === null ? "" : percentText(share)),
      element("small.figure", {}, mean),
    ];
  };
  return [...new Set(entry.rows.map((row) => row.role))].flatMap((role) => [
    role !== "" && element("div.role", {}, role),
    ...entry.rows
      .filter((row) => row.role === role)
      .map(({ region, share, mean_ns }) => {
        const parts = cells(region, colors.get(region) || "", share, timeText(mean_ns));
        if (kernel === session.state.kernel) return regionButton(session, region, role, ...parts);
        return stateLink(session, { ...session.opening(kernel), region }, ".region", ...parts);
      }),
    ...entry.no_region
      .filter((rest) => rest.role === role)
      .map(({ share }) => element("div.region.rest", {}, ...cells("in no region", session.theme.other, share, ""))),
  ]);
}

/** @param {Session} session @param {number} kernel */
function kernelCard(session, kernel) {
  const entries = session.entries(kernel);
  const first = /** @type {Entry} */ (entries.find(Boolean));
  const isChosen = kernel === session.state.kernel;
  const gpus = session.recordings[0].side.devices.filter(({ id }) => id >= 0).length;
  const notes = [
    first.all_labels ? "all labels" : first.label,
    first.device < 0 ? "CPU" : gpus > 1 && `GPU ${first.device}`,
  ];
  const name = [
    element("b", { title: first.kernel }, first.name || "(kernel unknown)"),
    element("small", {}, notes.filter(Boolean).join(" · ")),
  ];
  const parts = entries.flatMap((entry, side) => {
    const lead = entries.length > 1 ? `${side ? "after" : "before"}: ` : "";
    const facts = element("div.facts", {}, lead + (entry ? entryFacts(entry) : "not run"));
    return [facts, ...(entry && (isChosen || kernel < OPEN_KERNELS) ? regionParts(session, kernel, entry) : [])];
  });
  const heading = stateLink(
    session,
    session.opening(kernel),
    ".heading",
    ...name,
    element("span", { title: "The time of all its launches" }, entries.length > 1 ? "" : timeText(first.total_ns)),
  );
  return element("section.kernel", { "aria-current": `${isChosen}` }, heading, ...parts);
}

/** @param {Session} session */
export function showOverview(session) {
  const { data, recordings } = session;
  const named = (/** @type {import("./data").Side} */ side, /** @type {string} */ text) =>
    recordings.length > 1 ? `${side.title}: ${text}` : text;
  fill(byId("answer"), [
    ...(data.comparison ? comparisonParts(data.comparison) : []),
    ...findingParts(session),
    ...data.sides.flatMap((side) => side.remarks.map((remark) => element("p.remark", {}, named(side, remark)))),
  ]);
  fill(
    byId("summaries"),
    data.sides.flatMap((side) => [
      recordings.length > 1 && element("h2", {}, side.title),
      element("pre", {}, side.summary),
    ]),
  );
  let shown = "";
  session.on(["selection"], () => {
    const { kernel, region, role } = session.state;
    const key = JSON.stringify([kernel, region, role, session.theme.paper]);
    if (key === shown) return;
    shown = key;
    const cards = data.pairs.map((_, each) => kernelCard(session, each));
    refill(byId("kernels"), [
      element("h2", {}, "Kernels"),
      ...(cards.length ? cards : [element("p", {}, "No regions were recorded.")]),
    ]);
  });
}
