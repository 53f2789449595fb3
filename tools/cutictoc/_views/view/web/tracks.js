// The samples of one kernel in memory, by track, and how to find a time in a track. tracks.py explains the layout.
import { TICK_NS, unpack } from "./unpack.js";

/** @typedef {ReturnType<typeof emptySamples>} Samples */
/**
 * @typedef {object} Track
 * @property {Samples} samples
 * @property {number} first The track's first row of `samples`.
 * @property {number} last The row after its last.
 * @property {number} unit
 * @property {number} slot
 * @property {number} row Its place among the layer's rows. Row 0 has the blocks.
 * @property {number} warp
 */
/** @typedef {{track: Track, index: number}} Pass */

/** @param {number} rows */
function emptySamples(rows) {
  return {
    start: new Float64Array(rows),
    end: new Float64Array(rows),
    launch: new Uint32Array(rows), // its place among the launches
    block: new Uint32Array(rows),
    cycles: new Float32Array(rows), // beyond those that the duration holds at the device's rate
    site: new Uint16Array(rows),
    role: new Uint16Array(rows),
    iteration: new Float64Array(rows),
    value: new Uint32Array(rows),
  };
}

/**
 * Fills the rows of `samples` from `first` on.
 * @param {import("./data").Packed} packed @param {Samples} samples @param {number} first
 */
async function readPiece(packed, samples, first) {
  const rows = Object.entries(samples).map(([name, column]) => [name, column.subarray(first, first + packed.rows)]);
  const { end, ...rest } = /** @type {Samples} */ (Object.fromEntries(rows));
  const { start } = await unpack(packed, { ...rest, duration: end });
  for (let i = 0, ticks = 0; i < packed.rows; i++) {
    ticks += start[i];
    start[i] = ticks * TICK_NS;
    ticks += end[i];
    end[i] = ticks * TICK_NS;
  }
}

export class Tracks {
  /** @param {import("./data").Layer} layer */
  constructor(layer) {
    this.layer = layer;
    /** @type {Track[]} */
    this.all = [];
    /**
     * For each unit, the tracks by slot and then by row.
     * @type {(Track | undefined)[][]}
     */
    this.byUnit = [];
    this.piecesLeft = layer.parts.reduce((sum, part) => sum + part.samples.length, 0);
    /** Each of its steps reads one more piece. */
    this.reader = this.read();
  }

  get complete() {
    return this.piecesLeft === 0;
  }

  async *read() {
    const { parts, rows, slots } = this.layer;
    const rowOf = new Map(rows.map((row, place) => [`${row.warp} ${row.level}`, place]));
    for (const part of parts) {
      const column = () => new Int32Array(part.tracks.rows);
      const names = { unit: column(), slot: column(), warp: column(), level: column(), count: column() };
      const table = await unpack(part.tracks, names);
      const samples = emptySamples(part.samples.reduce((sum, piece) => sum + piece.rows, 0));
      /** The rows that have been read, the tracks that have been made, and the row after the last of those tracks. */
      let [filled, made, end] = [0, 0, 0];
      for (const piece of part.samples) {
        await readPiece(piece, samples, filled);
        filled += piece.rows;
        if (made > 0) this.all[this.all.length - 1].last = Math.min(end, filled);
        for (; end < filled; made++) {
          const [unit, slot, warp, first] = [table.unit[made], table.slot[made], table.warp[made], end];
          const row = rowOf.get(`${warp} ${table.level[made]}`) || 0;
          end += table.count[made];
          const track = { samples, first, last: Math.min(end, filled), unit, slot, row, warp };
          this.all.push(track);
          if (!this.byUnit[unit]) this.byUnit[unit] = new Array(slots * rows.length).fill(undefined);
          this.byUnit[unit][slot * rows.length + row] = track;
        }
        this.piecesLeft--;
        yield;
      }
    }
  }

  /** @param {number} unit @param {number} slot @param {number} row */
  at(unit, slot, row) {
    const own = this.byUnit[unit];
    return own && own[slot * this.layer.rows.length + row];
  }

  /**
   * The tracks of warps that share a slot with `track`, which is among them.
   * @param {Track} track
   */
  beside(track) {
    const found = this.layer.rows.map((_, row) => row > 0 && this.at(track.unit, track.slot, row));
    return /** @type {Track[]} */ (found.filter(Boolean));
  }

  /** @param {number[]} pin As `pinOf` gives it. @returns {Pass | null} */
  find([unit, block, warp, site, start]) {
    for (const track of this.byUnit[unit] || []) {
      if (!track || track.warp !== warp) continue;
      const { samples } = track;
      let index = firstAfter(samples.start, track.first, track.last, start - TICK_NS);
      for (; index < track.last && samples.start[index] < start + TICK_NS; index++) {
        if (samples.block[index] === block && samples.site[index] === site) return { track, index };
      }
    }
    return null;
  }
}

/**
 * Names a pass by numbers that an address can hold.
 * @param {Pass} pass
 */
export function pinOf({ track, index }) {
  return [track.unit, track.samples.block[index], track.warp, track.samples.site[index], track.samples.start[index]];
}

/**
 * The first place from `first` on whose time is after `time`, or else `last`. It is quickest if that place is near.
 * @param {Float64Array} times @param {number} first @param {number} last @param {number} time
 */
export function firstAfter(times, first, last, time) {
  let low = first;
  let high = first;
  for (let step = 1; high < last && times[high] <= time; step *= 2) {
    low = high + 1;
    high += step;
  }
  if (high > last) high = last;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (times[middle] > time) high = middle;
    else low = middle + 1;
  }
  return low;
}
