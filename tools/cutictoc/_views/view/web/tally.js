// The figures of the selected passes. They follow the report's rules, and tests compare the two.
import { breathe } from "./dom.js";
import { MISS } from "./selection.js";
import { clamp } from "./text.js";

/** A percentile comes from bins that are this many bits of a float's fraction wide, so it is within 1/512. */
const FRACTION_BITS = 8;
/** The bins of percentiles run from 2^-4 to 2^44 ns. */
const FIRST_BIN = (127 - 4) << FRACTION_BITS;
const PERCENTILE_BINS = 48 << FRACTION_BITS;
/** So few selected passes are marked one by one in the timeline. */
const MOST_MARKS = 5000;
const BREATHE_EVERY_MS = 25;

const asFloat = new Float32Array(1);
const asBits = new Uint32Array(asFloat.buffer);

/** The passes of one role through one region. A sample stands for as many passes as its weight says. */
class Durations {
  /** @param {number} role @param {number} region */
  constructor(role, region) {
    this.role = role;
    this.region = region;
    this.samples = 0;
    this.passes = 0;
    this.total = 0;
    this.least = Infinity;
    this.most = -Infinity;
    this.bins = new Float64Array(PERCENTILE_BINS);
  }

  /** @param {number} ns @param {number} weight */
  add(ns, weight) {
    this.samples++;
    this.passes += weight;
    this.total += ns * weight;
    if (ns < this.least) this.least = ns;
    if (ns > this.most) this.most = ns;
    asFloat[0] = ns;
    this.bins[clamp((asBits[0] >>> (23 - FRACTION_BITS)) - FIRST_BIN, 0, PERCENTILE_BINS - 1)] += weight;
  }

  /**
   * The nearest rank, as in host/stats/reduce.hpp.
   * @param {number} perMille
   */
  percentile(perMille) {
    let left = (this.passes * perMille) / 1000;
    const bin = this.bins.findIndex((passes) => (left -= passes) <= 1e-6);
    asBits[0] = (2 * (bin + FIRST_BIN) + 1) << (22 - FRACTION_BITS);
    return clamp(asFloat[0], this.least, this.most);
  }
}

/** The passes in each bin of an axis, with their total time and their extremes. */
class Series {
  /** @param {number} bins */
  constructor(bins) {
    this.passes = new Float64Array(bins);
    this.total = new Float64Array(bins);
    this.least = new Float64Array(bins).fill(Infinity);
    this.most = new Float64Array(bins);
  }

  /** @param {number} bin @param {number} ns @param {number} weight */
  add(bin, ns, weight) {
    this.passes[bin] += weight;
    this.total[bin] += ns * weight;
    if (ns < this.least[bin]) this.least[bin] = ns;
    if (ns > this.most[bin]) this.most[bin] = ns;
  }

  /**
   * It is NaN for an empty bin.
   * @param {number} bin
   */
  mean(bin) {
    return this.total[bin] / this.passes[bin];
  }
}

export class Tally {
  /** @param {import("./subject").Subject} subject @param {import("./axes").Axes | null} axes */
  constructor(subject, axes) {
    this.subject = subject;
    this.axes = axes;
    /**
     * Of the passes that are selected but perhaps for their region, by role and region.
     * @type {Durations[][]}
     */
    this.groups = subject.recording.side.roles.map(() => []);
    // The next three are of the axes' region.
    this.byDuration = new Series(axes ? axes.duration.bins : 0);
    this.byOrder = new Series(axes ? axes.order.bins : 0);
    this.byBlock = new Series(axes ? axes.block.bins : 0);
    this.selected = 0;
    /**
     * The selected passes, if they are few.
     * @type {import("./tracks").Pass[]}
     */
    this.marks = [];
    /**
     * The longest selected pass of the axes' region.
     * @type {import("./tracks").Pass | null}
     */
    this.longest = null;
    this.longestNs = -1;
  }

  /**
   * Goes through all samples, and returns false if `isWanted` turned false on the way.
   * @param {() => boolean} isWanted
   */
  async gather(isWanted) {
    const { recording, tracks } = this.subject;
    const charted = recording.side.regions.findIndex(({ name }) => this.axes !== null && name === this.axes.region);
    let since = performance.now();
    for (const track of tracks.all) {
      if (track.row > 0) this.addTrack(track, charted);
      if (performance.now() - since > BREATHE_EVERY_MS) {
        await breathe();
        if (!isWanted()) return false;
        since = performance.now();
      }
    }
    if (this.selected > MOST_MARKS) this.marks = [];
    return true;
  }

  /** @param {import("./tracks").Track} track @param {number} charted The region of the axes. */
  addTrack(track, charted) {
    const { recording, selection } = this.subject;
    const { regionOfSite, launches } = recording;
    const { samples } = track;
    const { axes } = this;
    for (let i = track.first; i < track.last; i++) {
      const misses = selection.misses(track, i);
      if (misses & MISS.other) continue;
      const ns = samples.end[i] - samples.start[i];
      const weight = launches.weight[samples.launch[i]];
      const region = regionOfSite[samples.site[i]];
      if ((misses & ~MISS.region) === 0) {
        const ofRole = this.groups[samples.role[i]];
        (ofRole[region] || (ofRole[region] = new Durations(samples.role[i], region))).add(ns, weight);
      }
      if (misses === 0 && ++this.selected <= MOST_MARKS) this.marks.push({ track, index: i });
      if (region !== charted || axes === null) continue;
      if (misses === 0 && ns > this.longestNs) [this.longest, this.longestNs] = [{ track, index: i }, ns];
      if ((misses & ~MISS.duration) === 0) this.byDuration.add(axes.duration.bin(ns), ns, weight);
      if ((misses & ~MISS.place) === 0) this.byBlock.add(axes.block.bin(samples.block[i]), ns, weight);
      const order = axes.orderKey === "launch" ? launches.id[samples.launch[i]] : samples.iteration[i];
      if ((misses & ~MISS.order) === 0 && order >= 0) this.byOrder.add(axes.order.bin(order), ns, weight);
    }
  }
}
