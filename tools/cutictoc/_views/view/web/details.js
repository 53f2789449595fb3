// Says in words what a pass, a block or a launch is, in a tip beside the pointer or in the status line.
import { causeOf } from "./causes.js";
import { byId, element, fill } from "./dom.js";
import { COVERAGE } from "./recording.js";
import { counted, momentText, timeText } from "./text.js";

/**
 * Where a pass or a block ran.
 * @param {import("./recording").Recording} recording @param {import("./tracks").Pass} pass
 */
function placeText(recording, { track, index }) {
  const [, device, number] = recording.side.units[track.unit];
  const { launch, block } = track.samples;
  const onSm = device >= 0 && number !== null;
  const parts = [`launch ${recording.launches.id[launch[index]]}`, recording.unitName(track.unit)];
  return [...parts, onSm && `block ${block[index]}`, onSm && track.row > 0 && `warp ${track.warp}`]
    .filter(Boolean)
    .join(", ");
}

/**
 * The lines that describe a pass. The first is their heading.
 * @param {import("./subject").Subject} subject @param {import("./tracks").Pass} pass
 */
export function passLines(subject, pass) {
  const { recording, entry } = subject;
  const { track, index } = pass;
  const { samples } = track;
  const ns = samples.end[index] - samples.start[index];
  if (track.row === 0) return [`In no region, in a block of ${timeText(ns)}`, placeText(recording, pass)];
  const [region, site] = [recording.regionName(samples.site[index]), recording.side.sites[samples.site[index]]];
  const [role, rate] = [recording.side.roles[samples.role[index]], recording.rate(entry.device)];
  const cycles = Math.floor(ns * rate + 0.5) + samples.cycles[index];
  const cause = causeOf(subject, pass);
  const facts = [
    role && `role ${role}`,
    samples.iteration[index] >= 0 && `iteration ${samples.iteration[index]}`,
    site.has_value && `value ${recording.valueText(region, samples.value[index])}`,
    `from ${momentText(samples.start[index], 1)}`,
  ];
  return /** @type {string[]} */ (
    [
      `${region}: ${timeText(ns)}${rate ? `, ${counted(cycles, "cycle")}` : ""}`,
      placeText(recording, pass),
      facts.filter(Boolean).join(", "),
      cause &&
        (cause.arrived
          ? `warp ${cause.track.warp} arrived last`
          : `ended by ${recording.regionName(cause.track.samples.site[cause.index])} of warp ${cause.track.warp}`),
      site.file && `${site.file}:${site.line}`,
    ].filter(Boolean)
  );
}

/** @param {import("./recording").Recording} recording @param {number} place */
export function launchLines(recording, place) {
  const { start, end, cut, coverage, weight } = recording.launches;
  return /** @type {string[]} */ (
    [
      recording.launchNames(place)[0],
      `${timeText(end[place] - start[place])}, from ${momentText(start[place], 1)}`,
      weight[place] > 1 && `Each sample stands for ${counted(weight[place], "pass")}.`,
      coverage[place] === COVERAGE.gaps && "Some of its samples were lost.",
      cut[place] < end[place] && "The page's limit left out samples of it.",
    ].filter(Boolean)
  );
}

/**
 * Shows a tip beside a point of the window. With no lines, hides it.
 * @param {string[]} lines
 */
export function showTip(lines, x = 0, y = 0) {
  const tip = byId("tip");
  tip.hidden = lines.length === 0;
  if (tip.hidden) return;
  fill(
    tip,
    lines.map((line, number) => element(number ? "div" : "b", {}, line)),
  );
  const beside = (/** @type {number} */ point, /** @type {number} */ size, /** @type {number} */ room) =>
    `${point + 14 + size < room ? point + 14 : Math.max(point - 10 - size, 0)}px`;
  tip.style.left = beside(x, tip.offsetWidth, innerWidth);
  tip.style.top = beside(y, tip.offsetHeight, innerHeight);
}
