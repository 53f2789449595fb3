// Decides which sample each pixel of one band shows. The work grows with the pixels, and hardly with the samples.
//
// A pixel shows the pass that is open at one moment within the pixel. Colours are never blended, so each region gets as
// many pixels as its time deserves. The moments are scattered, since a regular grid would beat against a loop and draw
// false stripes. A short pass that stands alone gets a pixel too, so that it does not vanish.
import { firstAfter } from "./tracks.js";

/** A pass stands alone if it starts this many pixels after the one before. */
const ALONE_PIXELS = 6;
/** What earns a pass a pixel besides being open at its moment: nothing, standing alone in it, or touching it. */
export const CLAIM = { moment: 0, alone: 1, touch: 2 };

/**
 * A fixed number from 0 to 1 for each whole number.
 * @param {number} number
 */
function scatter(number) {
  const mixed = Math.imul(number ^ (number >>> 15), 0x9e3779b1);
  return (Math.imul(mixed ^ (mixed >>> 13), 0x85ebca6b) >>> 0) / 2 ** 32;
}

export class Line {
  /**
   * @param {import("./frame").Frame} frame
   * @param {number} grain So many pixels side by side may share a sample, which saves time while the view moves.
   */
  constructor({ width, from, step }, grain) {
    // The pixels keep their moments while the view is dragged, so the picture does not flicker.
    const first = Math.round(from / step);
    this.step = step;
    this.grain = grain;
    this.phase = ((first % grain) + grain) % grain;
    this.edges = Float64Array.from({ length: width + 1 }, (_, x) => (first + x) * step);
    this.moments = this.edges.map((edge, x) => edge + step * scatter((first + x) % 2 ** 31));
    /**
     * The tracks that show, in the order in which they came.
     * @type {import("./tracks").Track[]}
     */
    this.tracks = [];
    /** For each pixel, a place in `tracks` or -1, and the row of that track's samples. */
    this.owner = new Int32Array(width);
    this.index = new Int32Array(width);
    /** The first pixel, and the one after the last, of each run of pixels that is still open. */
    this.open = new Int32Array(width + 2);
    this.spare = new Int32Array(width + 2);
    this.ends = 0;
  }

  clear() {
    this.tracks.length = 0;
    this.owner.fill(-1);
  }

  /**
   * Opens those pixels of `runs` that show nothing yet.
   * @param {number[]} runs As `open` has them.
   */
  reopen(runs) {
    this.ends = 0;
    for (let run = 0; run < runs.length; run += 2) {
      if (this.tracks.length === 0) this.ends = keepOpen(this.open, this.ends, runs[run], runs[run + 1]);
      else
        for (let x = runs[run]; x < runs[run + 1]; x++)
          if (this.owner[x] < 0) this.ends = keepOpen(this.open, this.ends, x, x + 1);
    }
  }

  /**
   * Gives open pixels to a track.
   * @param {import("./tracks").Track} track
   * @param {number} claim One of `CLAIM`.
   * @param {import("./selection").Selection | null} only If given, the passes that it does not select are left out.
   */
  take(track, claim, only) {
    const { start, end } = track.samples;
    const { first, last } = track;
    const { grain, phase, edges, moments, owner, index, open, spare } = this;
    const number = this.tracks.length;
    const crowded = ALONE_PIXELS * this.step;
    let ends = 0;
    let shown = false;
    let next = first;
    for (let run = 0; run < this.ends; run += 2) {
      const stop = open[run + 1];
      for (let x = open[run]; x < stop; ) {
        next = firstAfter(end, next, last, moments[x]);
        let pass = -1;
        if (next < last && start[next] <= moments[x]) pass = next;
        else if (claim !== CLAIM.moment) {
          if (next < last && start[next] < edges[x + 1]) pass = next;
          else if (next > first && end[next - 1] >= edges[x]) pass = next - 1;
          if (claim === CLAIM.alone && pass > first && start[pass] - start[pass - 1] < crowded) pass = -1;
        }
        const from = x;
        x = grain === 1 ? x + 1 : Math.min(x + grain - ((x + phase) % grain), stop);
        if (pass < 0) {
          const arrival = next < last ? Math.floor((start[next] - edges[0]) / this.step) : stop;
          if (arrival > x) x = arrival < stop ? arrival : stop;
        } else {
          while (x < stop && moments[x] < end[pass]) x++;
        }
        if (pass < 0 || (only !== null && only.misses(track, pass) !== 0)) {
          ends = keepOpen(spare, ends, from, x);
          continue;
        }
        shown = true;
        for (let each = from; each < x; each++) {
          owner[each] = number;
          index[each] = pass;
        }
      }
    }
    if (shown) this.tracks.push(track);
    [this.open, this.spare, this.ends] = [spare, open, ends];
  }
}

/**
 * Appends a run to the `ends` entries of `runs`, and returns their new number.
 * @param {Int32Array} runs @param {number} ends @param {number} from @param {number} to
 */
function keepOpen(runs, ends, from, to) {
  if (ends > 0 && runs[ends - 1] === from) {
    runs[ends - 1] = to;
    return ends;
  }
  runs[ends] = from;
  runs[ends + 1] = to;
  return ends + 2;
}
