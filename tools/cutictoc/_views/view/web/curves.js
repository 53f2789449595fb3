// The two charts of one region's durations: their histogram, and their course over iterations.
import { rangeText, sideText, wholeRange } from "./chart.js";
import { mix } from "./colors.js";
import { element, swatch } from "./dom.js";
import { touches } from "./selection.js";
import { clamp, counted, momentText, multiples, numberText, roundStep, timeText } from "./text.js";

/** @typedef {import("./chart").Charted} Charted */

const LABEL_HEIGHT = 18;
/** Stands for "and all longer passes" in a selection. */
export const FOREVER_NS = 1e18;

/**
 * The area of a chart whose bins lie side by side, with what the `Plot` takes from it.
 * @param {Charted} charted @param {import("./axes").Axis} axis @param {number} left
 */
function binArea({ session, width, height }, axis, left) {
  const [top, bottom, each] = [6, height - LABEL_HEIGHT, (width - left - 8) / axis.bins];
  const x = (/** @type {number} */ bin) => left + bin * each;
  return {
    top,
    bottom,
    x,
    shared: {
      axis,
      columns: 8,
      binAt: (/** @type {number} */ at) => clamp(Math.floor((at - left) / each), 0, axis.bins - 1),
      outline: (/** @type {CanvasRenderingContext2D} */ pen, /** @type {number} */ first, /** @type {number} */ last) =>
        pen.strokeRect(x(first), top - 3, x(last + 1) - x(first), bottom - top + 3),
    },
    /**
     * Draws the axis.
     * @param {CanvasRenderingContext2D} pen @param {[number, string][]} ticks Places in bins, and texts.
     */
    label(pen, ticks) {
      pen.fillStyle = session.theme.rule;
      pen.fillRect(left, bottom, x(axis.bins) - left, 1);
      pen.fillStyle = session.theme.muted;
      for (const [place, text] of ticks) {
        const size = pen.measureText(text).width;
        pen.fillRect(Math.round(x(place)), bottom, 1, 3);
        pen.fillText(text, clamp(x(place) - size / 2, 0, width - size), bottom + 11);
      }
    },
  };
}

/** @param {Charted} charted @param {string} what */
function chartTitle({ session, axes, tallies }, what) {
  const key = tallies.length > 1 && element("small", {}, "line: before, filled: after");
  return [swatch(session.color(axes.region)), element("span", {}, `${axes.region} ${what}`), key];
}

/**
 * Bars grow with the root of their count, so that a thin tail stays visible.
 * @param {Charted} charted @returns {import("./chart").Plot}
 */
export function histogram(charted) {
  const { session, axes, tallies, width } = charted;
  const axis = axes.duration;
  const area = binArea(charted, axis, 8);
  const color = session.color(axes.region);
  const selected = Float64Array.from(session.state.duration);
  /** @type {[number, string][]} */
  let ticks;
  if (axis.logarithmic) {
    const decade = width / Math.log10(axis.high / axis.low);
    const powers = multiples(Math.log10(axis.low) - 1, Math.log10(axis.high), Math.ceil(55 / decade));
    ticks = powers
      .flatMap((power) => (decade > 160 ? [1, 2, 5] : decade > 100 ? [1, 3] : [1]).map((each) => each * 10 ** power))
      .filter((ns) => ns >= axis.low && ns <= axis.high)
      .map((ns) => [axis.place(ns), momentText(ns, ns)]);
  } else {
    const step = roundStep(((axis.high - axis.low) * 62) / width);
    ticks = multiples(axis.low, axis.high, step).map((ns) => [axis.place(ns), momentText(ns, step, axis.high)]);
  }
  return {
    ...area.shared,
    title: chartTitle(charted, "durations"),
    draw(pen) {
      for (const { byDuration, subject } of [...tallies].reverse()) {
        const most = Math.max(...byDuration.passes);
        const line = new Path2D();
        byDuration.passes.forEach((passes, bin) => {
          const size = passes && Math.max(Math.sqrt(passes / most) * (area.bottom - area.top), 2);
          const isSelected = touches(selected, byDuration.least[bin], byDuration.most[bin]);
          pen.fillStyle = isSelected ? color : mix(color, session.theme.paper, 0.72);
          if (tallies.length === 1 || subject.side)
            pen.fillRect(area.x(bin), area.bottom - size, area.x(bin + 1) - area.x(bin) - 0.6, size);
          for (const edge of [bin, bin + 1]) line.lineTo(area.x(edge), area.bottom - size);
        });
        pen.strokeStyle = session.theme.ink;
        if (tallies.length > 1 && !subject.side) pen.stroke(line);
      }
      area.label(pen, ticks);
    },
    describe: (bin) => [
      `${timeText(axis.edge(bin))} to ${timeText(axis.edge(bin + 1))}`,
      ...tallies.map(({ byDuration, subject }) => sideText(session, subject) + counted(byDuration.passes[bin], "pass")),
    ],
    select: (first, last) => ({
      region: axes.region,
      duration: [first ? axis.edge(first) : 0, last < axis.bins - 1 ? axis.edge(last + 1) : FOREVER_NS],
    }),
  };
}

/**
 * The mean as a line, and from the shortest to the longest pass as a band.
 * @param {Charted} charted @returns {import("./chart").Plot}
 */
export function course(charted) {
  const { session, axes, tallies, width } = charted;
  const { theme, state } = session;
  const axis = axes.order;
  const area = binArea(charted, axis, 52);
  const color = session.color(axes.region);
  const bins = Array.from({ length: axis.bins }, (_, bin) => bin);
  // A few very long passes would flatten the line, so the band may run off the top.
  const tops = tallies.flatMap(({ byOrder }) => [
    Math.min(Math.max(...byOrder.most), 3 * Math.max(...bins.map((bin) => byOrder.mean(bin) || 0))),
  ]);
  const highest = 1.08 * Math.max(...tops) || 1;
  const y = (/** @type {number} */ ns) => area.bottom - Math.min(ns / highest, 1) * (area.bottom - area.top);
  const selected = Float64Array.from(state[axes.orderKey]);
  return {
    ...area.shared,
    title: chartTitle(charted, `by ${axes.orderKey}`),
    draw(pen) {
      const step = roundStep((highest * 28) / Math.max(area.bottom - area.top, 28));
      for (const ns of multiples(0, highest, step)) {
        pen.fillStyle = theme.wash;
        pen.fillRect(area.x(0), Math.round(y(ns)), area.x(axis.bins) - area.x(0), 1);
        Object.assign(pen, { fillStyle: theme.muted, textAlign: "right" }).fillText(
          ns ? momentText(ns, step, highest) : "0",
          area.x(0) - 5,
          y(ns),
        );
      }
      pen.textAlign = "left";
      for (const { byOrder, subject } of [...tallies].reverse()) {
        const isBefore = tallies.length > 1 && !subject.side;
        const line = new Path2D();
        for (const bin of bins.filter((each) => byOrder.passes[each])) {
          const [first, last] = wholeRange(axis, bin, bin);
          const [left, right] = [Math.round(area.x(bin)), Math.round(area.x(bin + 1))];
          pen.fillStyle = mix(color, theme.paper, touches(selected, first, last) ? 0.66 : 0.9);
          if (!isBefore)
            pen.fillRect(left, y(byOrder.most[bin]), right - left, y(byOrder.least[bin]) - y(byOrder.most[bin]));
          if (!byOrder.passes[bin - 1]) line.moveTo(left, y(byOrder.mean(bin)));
          line.lineTo(area.x(bin + 0.5), y(byOrder.mean(bin)));
          if (!byOrder.passes[bin + 1]) line.lineTo(right, y(byOrder.mean(bin)));
        }
        Object.assign(pen, {
          strokeStyle: isBefore ? theme.ink : color,
          lineWidth: isBefore ? 1 : 2,
          lineJoin: "round",
        }).stroke(line);
      }
      const values = multiples(
        axis.low,
        axis.high - 1,
        Math.max(roundStep(((axis.high - axis.low) * (40 + 7 * `${axis.high}`.length)) / width), 1),
      );
      area.label(
        pen,
        values.map((value) => [axis.place(value + 0.5), numberText(value)]),
      );
      Object.assign(pen, { strokeStyle: theme.accent, lineWidth: 1.5 });
      for (let i = 0; i < selected.length; i += 2)
        area.shared.outline(pen, axis.bin(selected[i]), axis.bin(selected[i + 1]));
    },
    describe: (bin) => [
      rangeText(axes.orderKey, wholeRange(axis, bin, bin)),
      ...tallies.map(({ byOrder, subject }) => {
        const figures = () =>
          `mean ${timeText(byOrder.mean(bin))}, from ${timeText(byOrder.least[bin])} to ${timeText(byOrder.most[bin])}`;
        return sideText(session, subject) + (byOrder.passes[bin] ? figures() : "no samples");
      }),
    ],
    select: (first, last) => ({ [axes.orderKey]: wholeRange(axis, first, last) }),
  };
}
