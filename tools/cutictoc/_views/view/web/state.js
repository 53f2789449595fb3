// What the reader has chosen and is looking at, and its form in the page's address.

/** The keys by which passes are selected. Each holds the first and the last value of any number of ranges. */
export const RANGE_KEYS = /** @type {const} */ (["time", "duration", "iteration", "launch", "sm", "block", "value"]);
const VIEW_KEYS = /** @type {const} */ (["view", "rows", "pin"]);

/** @typedef {typeof RANGE_KEYS[number]} RangeKey */
/**
 * @typedef {object} Choices
 * @property {number} kernel Its place in the page's pairs.
 * @property {string | null} region
 * @property {string | null} role
 * @property {number[]} view The visible time, on the first capture's clock.
 * @property {number[]} rows The visible units. A fraction is a part of a unit's height.
 * @property {number} shift Added to a time of the first capture, it gives the time below it in the second.
 * @property {number[]} pin The marked pass, as `pinOf` names it.
 * @property {number} side The capture that has the marked pass, and whose source is shown.
 */
/** @typedef {Choices & Record<RangeKey, number[]>} State */

/** Changes that select everything. */
export function noSelection() {
  return /** @type {Partial<State>} */ ({
    region: null,
    role: null,
    pin: [],
    ...Object.fromEntries(RANGE_KEYS.map((key) => [key, []])),
  });
}

/** @param {State} state */
export function hasSelection(state) {
  return state.region !== null || state.role !== null || RANGE_KEYS.some((key) => state[key].length > 0);
}

/**
 * Two states have the same key if they select the same passes.
 * @param {State} state
 */
export function selectionKey(state) {
  const shift = state.time.length ? state.shift : 0;
  return JSON.stringify([state.kernel, state.region, state.role, shift, ...RANGE_KEYS.map((key) => state[key])]);
}

/** @param {State} state */
export function toAddress(state) {
  const fields = new URLSearchParams({ kernel: `${state.kernel}` });
  for (const key of /** @type {const} */ (["region", "role"]))
    if (state[key] !== null) fields.set(key, `${state[key]}`);
  for (const key of [...RANGE_KEYS, ...VIEW_KEYS]) {
    if (state[key].length) fields.set(key, state[key].map((number) => +number.toFixed(4)).join("_"));
  }
  for (const key of /** @type {const} */ (["shift", "side"])) if (state[key]) fields.set(key, `${state[key]}`);
  return `#${fields}`;
}

/**
 * Returns what the address says, less what makes no sense.
 * @param {string} address
 */
export function fromAddress(address) {
  const fields = new URLSearchParams(address.slice(1));
  const numbers = (/** @type {string} */ key) => {
    const given = (fields.get(key) || "x").split("_").map(Number);
    return given.every(Number.isFinite) ? given : [];
  };
  /** @type {Partial<State>} */
  const state = { region: fields.get("region"), role: fields.get("role") };
  for (const key of RANGE_KEYS) if (numbers(key).length % 2 === 0) state[key] = numbers(key);
  for (const key of VIEW_KEYS) {
    const given = numbers(key);
    if (key === "pin" ? given.length === 5 : given.length === 2 && given[0] < given[1]) state[key] = given;
  }
  for (const key of /** @type {const} */ (["kernel", "shift", "side"]))
    if (numbers(key).length) [state[key]] = numbers(key);
  if (fields.has("view") && !fields.has("shift")) state.shift = 0;
  return state;
}
