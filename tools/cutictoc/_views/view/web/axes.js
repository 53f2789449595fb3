// How the charts divide durations, iterations and blocks into bins. Two captures share their axes.
import { clamp } from "./text.js";

/** A histogram is logarithmic if the longest pass takes this many times the shortest. */
const LOG_RATIO = 20;
const DURATION_BINS = 64;
const ORDER_BINS = 256;
const BLOCK_BINS = 4096;

export class Axis {
  /** @param {number} low @param {number} high The end of the last bin. @param {number} bins */
  constructor(low, high, bins, logarithmic = false) {
    this.low = low;
    this.high = high;
    this.bins = bins;
    this.logarithmic = logarithmic;
    this.scale = bins / (logarithmic ? Math.log(high / low) : high - low);
  }

  /**
   * Where `value` lies, in bins.
   * @param {number} value
   */
  place(value) {
    return (this.logarithmic ? Math.log(value / this.low) : value - this.low) * this.scale;
  }

  /** @param {number} value */
  bin(value) {
    return clamp(Math.floor(this.place(value) + 1e-9), 0, this.bins - 1);
  }

  /**
   * Where `bin` starts.
   * @param {number} bin
   */
  edge(bin) {
    return this.logarithmic ? this.low * Math.exp(bin / this.scale) : this.low + bin / this.scale;
  }
}

/**
 * Each bin holds the same number of whole values.
 * @param {number} low @param {number} high @param {number} most
 */
function wholeAxis(low, high, most) {
  const each = Math.ceil((high - low + 1) / most);
  const bins = Math.ceil((high - low + 1) / each);
  return new Axis(low, low + bins * each, bins);
}

/**
 * A scale of durations spans at least a tenth of its values, so that equal durations look equal.
 * @param {number} least @param {number} most
 */
export function widened(least, most) {
  const margin = Math.max(0.1 * most - (most - least), 0.1) / 2;
  return [Math.max(least - margin, 0), most + margin];
}

/** @typedef {NonNullable<ReturnType<typeof axesOf>>} Axes */

/**
 * Returns null if the region has no samples.
 * @param {import("./subject").Subject[]} subjects @param {string} region
 */
export function axesOf(subjects, region) {
  const sites = subjects.flatMap((subject) => subject.sitesOf(region));
  if (sites.length === 0) return null;
  const range = (/** @type {"duration" | "iteration" | "launch"} */ key) => [
    Math.max(Math.min(...sites.map((site) => site[key][0])), 0),
    Math.max(...sites.map((site) => site[key][1]), 0),
  ];
  const [shortest, longest] = range("duration");
  const [left, right] = widened(shortest, longest);
  const [first, last] = range("iteration");
  /**
   * A region that each warp runs once is shown by launch.
   * @type {"iteration" | "launch"}
   */
  const orderKey = last > first ? "iteration" : "launch";
  const [low, high] = range(orderKey);
  return {
    region,
    duration:
      longest > LOG_RATIO * Math.max(shortest, 1)
        ? new Axis(Math.max(shortest, 1), longest * 1.001, DURATION_BINS, true)
        : new Axis(left, right, DURATION_BINS),
    orderKey,
    order: wholeAxis(low, high, ORDER_BINS),
    block: wholeAxis(0, Math.max(...subjects.map((subject) => subject.layer.last_block)), BLOCK_BINS),
  };
}
