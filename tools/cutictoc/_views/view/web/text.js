// Numbers as text, in the words of the command's reports.

/** @type {[string, number][]} */
const TIME_UNITS = [
  ["s", 1e9],
  ["ms", 1e6],
  ["µs", 1e3],
  ["ns", 1],
];

/** @param {number} ns */
function timeUnit(ns) {
  return TIME_UNITS.find(([, length]) => Math.abs(ns) >= 0.9995 * length) || TIME_UNITS[3];
}

/**
 * Three digits, as `time_text` of host/base/text.hpp gives them.
 * @param {number} ns
 */
export function timeText(ns) {
  if (ns === 0) return "0 ns";
  const [name, length] = timeUnit(ns);
  const size = Math.abs(ns / length);
  return `${(ns / length).toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2)} ${name}`;
}

/**
 * A time with as many digits as tell it from one that is `step` away, in the unit that suits `largest`.
 * @param {number} ns @param {number} step
 */
export function momentText(ns, step, largest = ns) {
  const [name, length] = timeUnit(largest);
  const decimals = Math.min(Math.max(Math.ceil(Math.log10(length / step) - 1e-9), 0), 12);
  return `${(ns / length).toFixed(decimals)} ${name}`;
}

/** @param {number} count */
export function numberText(count) {
  return Math.round(count).toLocaleString("en-US");
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${numberText(count)} ${noun}${count === 1 ? "" : /(ch|ss)$/.test(noun) ? "es" : "s"}`;
}

/** @param {number} share */
export function percentText(share, decimals = 1) {
  return `${(100 * share).toFixed(decimals)}%`;
}

/**
 * The smallest of 1, 2, 5, 10, 20 and so on that is at least `least`.
 * @param {number} least
 */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) || 10);
}

/**
 * The multiples of `step` from `low` to `high`.
 * @param {number} low @param {number} high @param {number} step
 */
export function multiples(low, high, step) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.max(Math.floor(high / step) - first + 1, 0) }, (_, n) => (first + n) * step + 0);
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}
