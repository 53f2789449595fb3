// The map of blocks: each cell is coloured by the mean duration of one region's selected passes in its blocks.
import { widened } from "./axes.js";
import { rangeText, sideText, wholeRange } from "./chart.js";
import { heat, LACK, mix } from "./colors.js";
import { element, swatch } from "./dom.js";
import { touches } from "./selection.js";
import { clamp, counted, timeText } from "./text.js";

const SCALE_HEIGHT = 20;
const MAP_GAP = 10;
const LARGEST_CELL = 36;

/**
 * A grid of two dimensions keeps its shape. Any other is wrapped into about square cells.
 * @param {import("./chart").Charted} charted @param {number} aspect
 */
function mapColumns({ axes, tallies }, aspect) {
  const { bins, high } = axes.block;
  const [across, down] = tallies[0].subject.entry.grid;
  if (high === bins && down > 1 && tallies.every(({ subject }) => subject.entry.grid[0] === across)) return across;
  return clamp(2 ** Math.round(Math.log2(bins * aspect) / 2), 1, bins);
}

/** @param {import("./chart").Charted} charted @returns {import("./chart").Plot} */
export function blockMap(charted) {
  const { session, axes, tallies, width, height } = charted;
  const { theme } = session;
  const axis = axes.block;
  const [room, tall] = [(width - 16 + MAP_GAP) / tallies.length - MAP_GAP, Math.max(height - SCALE_HEIGHT - 4, 1)];
  const columns = mapColumns(charted, Math.max(room, 1) / tall);
  const [across, down] = [room / columns, tall / Math.ceil(axis.bins / columns)].map((size) =>
    Math.min(size, LARGEST_CELL),
  );
  const left = (/** @type {number} */ number) => 8 + number * (room + MAP_GAP);
  /** @returns {[number, number, number, number]} */
  const cell = (/** @type {number} */ number, /** @type {number} */ bin, gap = 0) => {
    const [x, y] = [left(number) + (bin % columns) * across, 4 + Math.floor(bin / columns) * down];
    return [
      Math.round(x),
      Math.round(y),
      Math.max(Math.round(x + across) - Math.round(x) - gap, 1),
      Math.max(Math.round(y + down) - Math.round(y) - gap, 1),
    ];
  };
  const means = tallies
    .flatMap(({ byBlock }) => [...byBlock.passes.keys()].map((bin) => byBlock.mean(bin)))
    .filter((mean) => mean >= 0);
  const [low, high] = widened(Math.min(...means), Math.max(...means));
  const selected = Float64Array.from(session.state.block);
  const noun = tallies[0].subject.entry.device < 0 ? "thread" : "block";
  return {
    axis,
    columns,
    title: [
      swatch(session.color(axes.region)),
      element("span", {}, `${axes.region} by ${noun}`),
      tallies.length > 1 && element("small", {}, "before, after"),
    ],
    binAt(x, y) {
      const column = Math.floor((x - left(tallies.length > 1 && x >= left(1) ? 1 : 0)) / across);
      return clamp(Math.max(Math.floor((y - 4) / down), 0) * columns + clamp(column, 0, columns - 1), 0, axis.bins - 1);
    },
    outline(pen, first, last) {
      for (let bin = first; bin <= last; bin++) tallies.forEach((_, number) => pen.strokeRect(...cell(number, bin)));
    },
    draw(pen) {
      const empty = /** @type {CanvasPattern} */ (pen.createPattern(theme.tiles[LACK.notRecorded], "repeat"));
      tallies.forEach(({ byBlock }, number) => {
        byBlock.passes.forEach((passes, bin) => {
          const [first, last] = wholeRange(axis, bin, bin);
          const color = passes && heat(high > low ? (byBlock.mean(bin) - low) / (high - low) : 0);
          pen.fillStyle = color ? mix(color, theme.paper, touches(selected, first, last) ? 0 : 0.65) : empty;
          pen.fillRect(...cell(number, bin, Math.min(across, down) >= 6 ? 1 : 0));
        });
      });
      if (means.length === 0) return;
      const y = height - SCALE_HEIGHT / 2 + 2;
      const lead = `mean ${timeText(low)}`;
      const x = 14 + pen.measureText(lead).width;
      for (let step = 0; step < 70; step++)
        Object.assign(pen, { fillStyle: heat(step / 69) }).fillRect(x + step, y - 4, 1.5, 8);
      pen.fillStyle = theme.muted;
      pen.fillText(lead, 8, y);
      pen.fillText(
        timeText(high) + (means.length < tallies.length * axis.bins ? "    dotted: no samples" : ""),
        x + 76,
        y,
      );
    },
    describe: (bin) => [
      rangeText(noun, wholeRange(axis, bin, bin)),
      ...tallies.map(({ byBlock, subject }) => {
        const figures = () => `mean ${timeText(byBlock.mean(bin))} of ${counted(byBlock.passes[bin], "pass")}`;
        return sideText(session, subject) + (byBlock.passes[bin] ? figures() : "no samples");
      }),
    ],
    select: (first, last) => ({ block: wholeRange(axis, first, last), sm: [] }),
  };
}
