// What the launches in view mean for each column of pixels: whose tracks to look at, and where samples are missing.
import { LACK } from "./colors.js";
import { COVERAGE } from "./recording.js";
import { firstAfter } from "./tracks.js";

/**
 * Calls `visit` with the first column, the one after the last, and the value of each run of equal values.
 * @param {Int32Array} columns @param {(from: number, to: number, value: number) => void} visit
 */
export function eachRun(columns, visit) {
  for (let from = 0, to = 0; from < columns.length; from = to) {
    while (to < columns.length && columns[to] === columns[from]) to++;
    if (columns[from] >= 0) visit(from, to, columns[from]);
  }
}

export class Visible {
  /** @param {import("./frame").Frame} frame @param {import("./recording").Recording} recording */
  constructor(frame, { launches, side, machines }) {
    const { width } = frame;
    const unlisted = side.entries.some((entry) => entry.launches_lost) ? LACK.lost : LACK.notRecorded;
    /** For each lane, the place of the launch in each column, or -1. */
    this.lanes = Array.from({ length: frame.lanes }, () => new Int32Array(width).fill(-1));
    /** For each machine, each column's place in `MISSING`, or -1. */
    this.missing = machines.map(() => new Int32Array(width).fill(LACK.none));
    /**
     * For each layer in view, the first column and the one after the last of each run.
     * @type {Map<number, number[]>}
     */
    this.runs = new Map();

    const machineOf = new Map(machines.map(({ rank, device }, number) => [rank * 256 + device, this.missing[number]]));
    const column = (/** @type {number} */ time) =>
      Math.min(Math.max(Math.floor((time - frame.from) / frame.step), 0), width - 1);
    const { order, reach, start, end, cut, coverage } = launches;
    for (let i = firstAfter(reach, 0, order.length, frame.from); i < order.length && start[order[i]] < frame.to; i++) {
      const place = order[i];
      if (end[place] < frame.from) continue;
      const [from, to] = [column(start[place]), column(end[place]) + 1];
      const lane = this.lanes[Math.min(launches.lane[place], frame.lanes - 1)];
      for (let x = from; x < to; x++) lane[x] = place;
      this.addRun(launches.layer[place], Math.max(from - 1, 0), Math.min(to + 1, width));

      const missing = machineOf.get(launches.rank[place] * 256 + side.layers[launches.layer[place]].device);
      if (!missing) continue;
      const lost = coverage[place] === COVERAGE.gaps;
      const own = lost ? LACK.lost : coverage[place] === COVERAGE.someWarps ? LACK.notRecorded : LACK.none;
      const leftOut = cut[place] < Math.min(end[place], frame.to) ? column(cut[place]) : to;
      for (let x = from; x < to; x++) missing[x] = Math.max(missing[x], x >= leftOut ? LACK.leftOut : own);
    }
    for (let x = 0; side.lacks_launches && x < width; x++) {
      if (this.lanes.every((lane) => lane[x] < 0)) for (const missing of this.missing) missing[x] = unlisted;
    }
  }

  /** @param {number} layer @param {number} from @param {number} to */
  addRun(layer, from, to) {
    const runs = this.runs.get(layer);
    if (!runs) this.runs.set(layer, [from, to]);
    else if (runs[runs.length - 1] < from) runs.push(from, to);
    else runs[runs.length - 1] = Math.max(runs[runs.length - 1], to);
  }
}
