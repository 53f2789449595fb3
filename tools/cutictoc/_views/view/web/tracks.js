// The samples of one kernel in memory, by track, and how to find a time in a track. tracks.py explains the layout.
import { TICK_NS, unpack } from "./unpack.js";

/** @typedef {Awaited<ReturnType<typeof readSamples>>} Samples */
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

/** @param {import("./data").Packed} packed */
async function readSamples(packed) {
  const { rows } = packed;
  const { duration: end, ...rest } = await unpack(packed, {
    start: new Float64Array(rows),
    duration: new Float64Array(rows),
    launch: new Uint32Array(rows), // its place among the launches
    block: new Uint32Array(rows),
    cycles: new Float32Array(rows), // beyond those that the duration holds at the device's rate
    site: new Uint16Array(rows),
    role: new Uint16Array(rows),
    iteration: new Float64Array(rows),
    value: new Uint32Array(rows),
  });
  const { start } = rest;
  for (let i = 0, ticks = 0; i < rows; i++) {
    ticks += start[i];
    start[i] = ticks * TICK_NS;
    ticks += end[i];
    end[i] = ticks * TICK_NS;
  }
  return { ...rest, end };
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
    this.partsRead = 0;
    this.rowOf = new Map(layer.rows.map((row, place) => [`${row.warp} ${row.level}`, place]));
  }

  get complete() {
    return this.partsRead === this.layer.parts.length;
  }

  async readNextPart() {
    const part = this.layer.parts[this.partsRead];
    const column = () => new Int32Array(part.tracks.rows);
    const [table, samples] = await Promise.all([
      unpack(part.tracks, { unit: column(), slot: column(), warp: column(), level: column(), count: column() }),
      readSamples(part.samples),
    ]);
    let last = 0;
    table.count.forEach((count, i) => {
      const [unit, slot, warp, first] = [table.unit[i], table.slot[i], table.warp[i], last];
      const row = this.rowOf.get(`${warp} ${table.level[i]}`) || 0;
      last += count;
      const track = { samples, first, last, unit, slot, row, warp };
      this.all.push(track);
      if (!this.byUnit[unit]) this.byUnit[unit] = new Array(this.layer.slots * this.layer.rows.length).fill(undefined);
      this.byUnit[unit][slot * this.layer.rows.length + row] = track;
    });
    this.partsRead++;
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
