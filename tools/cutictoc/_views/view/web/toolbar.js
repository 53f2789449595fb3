// The controls around the timeline: the levels of detail, what is selected, the marked pass, and the page's header.
import { rangeText } from "./chart.js";
import { FOREVER_NS } from "./curves.js";
import { passLines } from "./details.js";
import { button, byId, element, fill, refill } from "./dom.js";
import { launchView, LEVELS, marking, passView } from "./navigation.js";
import { noSelection, RANGE_KEYS } from "./state.js";
import { momentText, timeText } from "./text.js";

/** @typedef {import("./session").Session} Session */

/** @param {import("./state").RangeKey} key @param {number[]} ranges */
function chipText(key, ranges) {
  const [from, to] = ranges;
  if (key === "time")
    return `${momentText(from, (to - from) / 100 || 1, to)} to ${momentText(to, (to - from) / 100 || 1)}`;
  if (key === "duration")
    return to >= FOREVER_NS ? `over ${timeText(from)}` : `lasting ${timeText(from)} to ${timeText(to)}`;
  return (
    rangeText(key === "sm" ? "SM" : key, [from, to]) + (ranges.length > 2 ? ` and ${ranges.length / 2 - 1} more` : "")
  );
}

/** @param {Session} session */
function showSelection(session) {
  const { state } = session;
  const chip = (/** @type {string} */ text, /** @type {Partial<import("./state").State>} */ without) =>
    button(".chip", "Remove this from the selection", () => session.go(without), element("span", {}, text), "×");
  const chips = [
    ...(state.region === null
      ? []
      : [chip(state.region + (state.role ? ` of ${state.role}` : ""), { region: null, role: null, duration: [] })]),
    ...RANGE_KEYS.filter((key) => state[key].length).map((key) => chip(chipText(key, state[key]), { [key]: [] })),
  ];
  refill(
    byId("selection"),
    chips.length ? chips : [element("small", {}, "Drag along the axis, or in a chart, to select.")],
  );
}

/** @param {Session} session */
function showPinned(session) {
  const pinned = session.pinned();
  const [first, ...rest] = pinned ? passLines(pinned.subject, pinned.pass) : [];
  fill(
    byId("pinned"),
    pinned
      ? [element("b", {}, first), ` · ${rest.join(" · ")}`]
      : ["Click a pass for its line. The wheel zooms time, and with Shift the rows."],
  );
}

/**
 * Marks the longest selected pass of the charts' region.
 * @param {Session} session
 */
function goToLongest(session) {
  const subject = session.subjectInFocus();
  const pass = subject && subject.tally && subject.tally.longest;
  if (pass) session.go({ ...marking(session, subject, pass), ...passView(session, subject, pass) });
}

/** @param {Session} session */
export function showToolbar(session) {
  fill(byId("levels"), [
    element(
      "span.joined",
      {},
      ...LEVELS.map(({ name, view }, number) =>
        button("", `Zoom to this level (${number + 1})`, () => session.go(view(session)), name),
      ),
    ),
    element(
      "span.joined",
      {},
      ...[-1, 1].map((steps) => {
        const title = steps < 0 ? "Previous launch ([)" : "Next launch (])";
        const made = button("", title, () => session.go(launchView(session, steps)), steps < 0 ? "‹" : "›");
        made.setAttribute("aria-label", title);
        return made;
      }),
    ),
    button("", "Go to the longest selected pass of the charts' region", () => goToLongest(session), "Longest pass"),
  ]);
  session.on(["selection"], () => showSelection(session));
  session.on(["selection", "pin"], () => showPinned(session));
}

/** @param {Session} session */
export function showHeader(session) {
  const { sides, sass } = session.data;
  const files = [
    ...new Set(sides.flatMap(({ sources }) => sources.filter(({ lines }) => lines).map(({ name }) => name))),
  ];
  const held = [files.length > 0 && "source text", sass.length > 0 && "SASS"].filter(Boolean).join(" and ");
  fill(byId("title"), [sides.map(({ title }) => title).join(" → ")]);
  fill(byId("facts"), [
    element(
      "span",
      {},
      [...new Set(sides.flatMap(({ devices }) => devices.map(({ name }) => name)))].filter(Boolean).join(", "),
    ),
    held && element("span.badge", { title: files.join("\n") }, `This page holds ${held}`),
  ]);
  const dialog = (/** @type {string} */ id) => /** @type {HTMLDialogElement} */ (byId(id));
  byId("show-summary").addEventListener("click", () => dialog("summary").showModal());
  byId("show-keys").addEventListener("click", () => dialog("keys").showModal());
  byId("theme").addEventListener("click", () => {
    const isDark = parseInt(session.theme.paper.slice(1, 3), 16) < 128;
    document.documentElement.style.colorScheme = isDark ? "light" : "dark";
    session.retheme();
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => session.retheme());
  document.addEventListener("keydown", ({ key }) => {
    if (document.querySelector("dialog[open]")) return;
    if (key === "?") dialog("keys").showModal();
    if (key === "Escape") session.set(noSelection());
  });
}
