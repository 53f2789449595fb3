// Draws what surrounds a timeline's rows: the time axis, the launches, and the names of the rows.
import { inkOn, mix } from "./colors.js";
import { writeFitted } from "./dom.js";
import { AXIS_HEIGHT, GUTTER, LAUNCH_HEIGHT } from "./frame.js";
import { momentText, multiples, numberText, roundStep } from "./text.js";
import { eachRun } from "./visible.js";

/** @typedef {CanvasRenderingContext2D} Pen */
/** @typedef {import("./colors").Theme} Theme */
/** @typedef {import("./picture").Picture} Picture */

const TICK_PIXELS = 110;
const TEXT_HEIGHT = 12;
/** In a view of fewer cycles than this, the axis counts cycles too. */
const FEW_CYCLES = 20000;

/**
 * Far from the capture's start, the ticks count from a round time that the corner names.
 * @param {Pen} pen @param {Picture} picture @param {Theme} theme
 */
export function drawAxis(pen, { frame, recording, subject }, theme) {
  const rate = subject ? recording.rate(subject.entry.device) : 0;
  const inCycles = rate > 0 && (frame.to - frame.from) * rate < FEW_CYCLES;
  const step = roundStep(frame.step * TICK_PIXELS * (inCycles ? 1.3 : 1));
  const ticks = multiples(frame.from, frame.to, step);
  const origin = (inCycles || Math.abs(frame.to) > 1000 * step) && ticks.length ? ticks[0] : 0;
  pen.fillStyle = theme.muted;
  if (origin) writeFitted(pen, [`from ${momentText(origin, step)}`], 10, AXIS_HEIGHT / 2, GUTTER - 16);
  for (const tick of ticks) {
    const x = Math.round(frame.x(tick));
    const time = (origin ? "+" : "") + momentText(tick - origin, step, frame.to - origin);
    pen.fillStyle = theme.rule;
    pen.fillRect(x, 5, 1, AXIS_HEIGHT - 6);
    pen.fillStyle = theme.muted;
    const text = inCycles && tick > origin ? `${time} · ${numberText((tick - origin) * rate)} cycles` : time;
    if (x + 4 + pen.measureText(text).width < GUTTER + frame.width) pen.fillText(text, x + 4, AXIS_HEIGHT / 2);
  }
}

/** @param {Pen} pen @param {Picture} picture @param {Theme} theme */
export function drawLaunches(pen, { visible, recording, subject }, theme) {
  pen.fillStyle = theme.muted;
  pen.fillText("launches", 10, AXIS_HEIGHT + LAUNCH_HEIGHT / 2);
  const chosen = mix(theme.ink, theme.paper, 0.22);
  visible.lanes.forEach((columns, lane) => {
    const y = AXIS_HEIGHT + lane * LAUNCH_HEIGHT;
    eachRun(columns, (from, to, place) => {
      const color = subject && recording.belongs(place, subject.entry) ? chosen : theme.other;
      pen.fillStyle = color;
      pen.fillRect(GUTTER + from, y, Math.max(to - from - 1, 1), LAUNCH_HEIGHT - 2);
      pen.fillStyle = inkOn(color);
      if (to - from > 30)
        writeFitted(pen, recording.launchNames(place), GUTTER + from + 5, y + LAUNCH_HEIGHT / 2 - 1, to - from - 10);
    });
  });
}

/**
 * Names the warps of one slot, and its roles.
 * @param {Pen} pen @param {Picture} picture @param {import("./data").Layer} layer @param {number} top
 */
function drawSlotNames(pen, { frame, recording }, layer, top) {
  const runs = (/** @type {"warp" | "role"} */ key) =>
    layer.rows.flatMap((row, first) => {
      if (first === 0 || (first > 1 && layer.rows[first - 1][key] === row[key])) return [];
      const count = layer.rows.slice(first).findIndex((each) => each[key] !== row[key]);
      return [
        {
          row,
          y: top + first * frame.rowHeight,
          height: (count < 0 ? layer.rows.length - first : count) * frame.rowHeight,
        },
      ];
    });
  const hasWarps = layer.device >= 0;
  for (const { row, y, height } of runs("role")) {
    const role = recording.side.roles[row.role];
    if (role && height >= TEXT_HEIGHT)
      writeFitted(pen, [role], 58, Math.max(y, Math.min(frame.top, y + height - 14)) + Math.min(height, 14) / 2, 60);
    if (role && height >= 4) pen.fillRect(52, y + 1, 1, height - 2);
  }
  pen.textAlign = "right";
  for (const { row, y, height } of hasWarps ? runs("warp") : []) {
    if (height >= TEXT_HEIGHT - 1)
      pen.fillText(`warp ${row.warp}`, GUTTER - 6, y + Math.min(height, Math.max(frame.rowHeight, 14)) / 2);
  }
  pen.textAlign = "left";
}

/** @param {Pen} pen @param {Picture} picture @param {Theme} theme */
export function drawRowNames(pen, picture, theme) {
  const { frame, recording, subject } = picture;
  const every = roundStep(Math.max((2 * TEXT_HEIGHT) / frame.unitHeight, 1));
  const spaced = frame.unitHeight >= TEXT_HEIGHT ? 1 : every;
  for (let unit = frame.units[0]; unit < frame.units[1]; unit++) {
    const y = frame.y(unit);
    const detailed = subject && frame.slotHeight >= 2 * TEXT_HEIGHT && recording.side.units[unit][2] !== null;
    if (frame.unitHeight >= TEXT_HEIGHT) {
      pen.fillStyle = theme.rule;
      pen.fillRect(0, Math.round(y) - 1, frame.unitHeight >= 40 ? GUTTER + frame.width : GUTTER, 1);
    }
    pen.fillStyle = theme.ink;
    const middle =
      Math.max(y, Math.min(frame.top, y + frame.unitHeight - 14)) +
      Math.min(Math.max(frame.unitHeight, TEXT_HEIGHT), 14) / 2;
    if (unit % spaced === 0 && middle + 5 < frame.top + frame.height)
      writeFitted(pen, [recording.unitName(unit)], 10, middle, GUTTER - 16);
    pen.fillStyle = theme.muted;
    for (let slot = 0; subject && detailed && slot < frame.slots && subject.tracks.byUnit[unit]; slot++) {
      const top = frame.y(unit, slot);
      if (top < frame.top + frame.height && top + frame.slotHeight > frame.top)
        drawSlotNames(pen, picture, subject.layer, top);
    }
  }
}
