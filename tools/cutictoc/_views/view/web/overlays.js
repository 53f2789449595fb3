// Draws what lies under and over a timeline's picture: missing time, names, arrows, marks and the ruler.
import { ROOMY_PIXELS } from "./bands.js";
import { causeOf } from "./causes.js";
import { inkOn } from "./colors.js";
import { writeFitted } from "./dom.js";
import { AXIS_HEIGHT, GUTTER } from "./frame.js";
import { clamp, numberText, timeText } from "./text.js";
import { eachRun } from "./visible.js";

/** @typedef {CanvasRenderingContext2D} Pen */
/** @typedef {import("./colors").Theme} Theme */
/** @typedef {import("./picture").Picture} Picture */
/** @typedef {import("./tracks").Pass} Pass */

/** More arrows than this would hide the passes, and so would arrows from narrower waits. */
const MOST_ARROWS = 150;
const ARROW_WAIT_PIXELS = 14;

/**
 * Returns the places in `MISSING` of the patterns that it drew.
 * @param {Pen} pen @param {Picture} picture @param {Theme} theme
 */
export function drawMissing(pen, { frame, visible, recording }, theme) {
  const patterns = theme.tiles.map((tile) => /** @type {CanvasPattern} */ (pen.createPattern(tile, "repeat")));
  /** @type {Set<number>} */
  const causes = new Set();
  recording.machines.forEach(({ first, last }, number) => {
    const [top, bottom] = [Math.max(frame.y(first), frame.top), Math.min(frame.y(last), frame.top + frame.height)];
    if (bottom <= top) return;
    eachRun(visible.missing[number], (from, to, cause) => {
      pen.fillStyle = patterns[cause];
      pen.fillRect(GUTTER + from, top, to - from, bottom - top);
      causes.add(cause);
    });
  });
  return causes;
}

/** @param {Pen} pen @param {Picture} picture @param {Theme} theme */
export function drawBarNames(pen, picture, theme) {
  const { frame, recording } = picture;
  for (const { track, index, from, to, band, color } of picture.named()) {
    const { samples } = track;
    const [, device, number] = recording.side.units[track.unit];
    const owner =
      device >= 0 && number !== null
        ? `block ${samples.block[index]}`
        : `launch ${recording.launches.id[samples.launch[index]]}`;
    const name = track.row === 0 ? owner : recording.regionName(samples.site[index]);
    pen.fillStyle = track.row === 0 ? theme.muted : inkOn(color);
    const texts = [`${name}  ${timeText(samples.end[index] - samples.start[index])}`, name];
    writeFitted(pen, texts, GUTTER + from + 5, frame.top + (band.top + band.bottom) / 2, to - from - 8);
  }
}

/**
 * Draws a curve from the end of a wait to its cause.
 * @param {Pen} pen @param {import("./frame").Frame} frame @param {Theme} theme @param {Pass} wait
 * @param {import("./causes").Cause} cause
 */
function drawArrow(pen, frame, theme, wait, cause) {
  const [x0, y0] = [frame.x(wait.track.samples.end[wait.index]) - 2, frame.yOf(wait.track)];
  const [x1, y1] = [frame.x(cause.time), frame.yOf(cause.track)];
  const back = y1 < y0 ? 1 : -1;
  const path = new Path2D();
  path.moveTo(x0, y0);
  path.bezierCurveTo(x0, (y0 + y1) / 2, x1, (y0 + y1) / 2, x1, y1 + 5 * back);
  const ends = new Path2D(`M${x1} ${y1}l-3.5 ${7 * back}h7zM${x0 - 2} ${y0}a2 2 0 1 0 4 0a2 2 0 1 0-4 0`);
  Object.assign(pen, { strokeStyle: theme.paper, lineWidth: 3 }).stroke(path);
  pen.stroke(ends);
  Object.assign(pen, { strokeStyle: theme.ink, fillStyle: theme.ink, lineWidth: 1.25 }).stroke(path);
  pen.fill(ends);
}

/**
 * Of the waits that one pass ended, only the marked one or else the first gets an arrow. Returns how many it drew.
 * @param {Pen} pen @param {Picture} picture @param {Theme} theme @param {Pass | null} pinned
 */
export function drawArrows(pen, { frame, subject, bars }, theme, pinned) {
  if (!subject || frame.rowHeight < ROOMY_PIXELS) return 0;
  /** @type {Map<string, [Pass, import("./causes").Cause]>} */
  const arrows = new Map();
  const waits = bars.filter(({ from, to }) => to - from >= ARROW_WAIT_PIXELS && to < frame.width);
  for (const wait of pinned ? [pinned, ...waits] : waits) {
    const cause = causeOf(subject, wait);
    const key = cause ? `${cause.track.unit} ${cause.index}` : "";
    if (cause && !arrows.has(key)) arrows.set(key, [wait, cause]);
    if (arrows.size > MOST_ARROWS) return 0;
  }
  for (const [wait, cause] of arrows.values()) drawArrow(pen, frame, theme, wait, cause);
  return arrows.size;
}

/**
 * The rectangle of a pass, which is never too small to see.
 * @param {import("./frame").Frame} frame @param {Pass} pass @param {number} least
 * @returns {[number, number, number, number]}
 */
function boxOf(frame, { track, index }, least) {
  const [from, to] = [track.samples.start[index], track.samples.end[index]].map((time) =>
    clamp(frame.x(time), -20, GUTTER + frame.width + 20),
  );
  const [width, height] = [Math.max(to - from, least), Math.max(frame.rowHeight - 1, least)];
  return [(from + to - width) / 2, frame.yOf(track) - 0.5 - height / 2, width, height];
}

/**
 * Draws the few selected passes that the picture may have had no pixel for.
 * @param {Pen} pen @param {Picture} picture
 */
export function drawMarks(pen, { frame, subject, colors }) {
  for (const pass of subject && subject.tally && subject.selection.narrows ? subject.tally.marks : []) {
    const box = boxOf(frame, pass, 2);
    pen.fillStyle = colors[pass.track.samples.site[pass.index]];
    if (box[2] <= 2 || box[3] <= 2) pen.fillRect(...box);
  }
}

/** @param {Pen} pen @param {import("./frame").Frame} frame @param {Theme} theme @param {Pass} pass */
export function drawPin(pen, frame, theme, pass) {
  const box = boxOf(frame, pass, 6);
  Object.assign(pen, { strokeStyle: theme.paper, lineWidth: 4 }).strokeRect(...box);
  Object.assign(pen, { strokeStyle: theme.ink, lineWidth: 2 }).strokeRect(...box);
}

/**
 * Shows the length of a time of the state, in cycles too.
 * @param {Pen} pen @param {Picture} picture @param {Theme} theme @param {number[]} range
 */
export function drawRuler(pen, { frame, recording, subject }, theme, [from, to]) {
  const right = GUTTER + frame.width;
  const [x0, x1] = [from, to].map((time) => clamp(Math.round(frame.x(time + frame.shift)), GUTTER - 2, right + 2));
  if (x1 < GUTTER || x0 > right) return;
  const rate = subject ? recording.rate(subject.entry.device) : 0;
  const text = timeText(to - from) + (rate ? ` · ${numberText((to - from) * rate)} cycles` : "");
  const width = pen.measureText(text).width + 12;
  const left = clamp((x0 + x1 - width) / 2, GUTTER, right - width);
  pen.fillStyle = theme.accent;
  for (const x of [x0, x1]) if (x >= GUTTER) pen.fillRect(x - 1, 2, 2, frame.top + frame.height);
  pen.fillRect(x0, AXIS_HEIGHT - 3, x1 - x0, 2);
  pen.fillRect(left, 2, width, AXIS_HEIGHT - 4);
  pen.fillStyle = inkOn(theme.accent);
  pen.fillText(text, left + 6, AXIS_HEIGHT / 2);
}
