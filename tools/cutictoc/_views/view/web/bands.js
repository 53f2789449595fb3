// Divides a timeline's height into bands. A band shows one track if there is room, and else a warp, a block or an SM.

/** The least height of a band. */
const BAND_PIXELS = 2.5;
/** From this height on, bands and the bars in them stand apart. */
export const ROOMY_PIXELS = 6;

/**
 * @typedef {object} Band
 * @property {number} top From the top of the rows' area, as is `bottom`.
 * @property {number} bottom
 * @property {number} unit
 * @property {number} units How many units it has.
 * @property {number} slot
 * @property {number} slots
 * @property {number[][]} lanes Its rows, those of one warp together and the innermost first.
 * @property {number} leading So many of the first lanes are alike, and take turns at coming first.
 * @property {boolean} single Whether it is one track.
 */

/** @typedef {Pick<Band, "lanes" | "leading"> & {row: number, rows: number}} Strip */

/**
 * Joins each run of rows that `key` finds alike. Warps of `leadingRole` hide the others, and regions hide tokens.
 * @param {import("./data").Layer} layer @param {(row: import("./data").Layer["rows"][0]) => unknown} key
 * @param {number} leadingRole
 */
function strips(layer, key, leadingRole) {
  /** @type {Strip[]} */
  const found = [];
  for (let first = 1, last = 1; first < layer.rows.length; first = last) {
    /** @type {Map<string, {rank: number, rows: number[]}>} */
    const lanes = new Map();
    for (; last < layer.rows.length && key(layer.rows[last]) === key(layer.rows[first]); last++) {
      const { warp, token, role } = layer.rows[last];
      const lane = lanes.get(`${warp} ${token}`) || {
        rank: 2 * Number(role !== leadingRole) + Number(token),
        rows: [],
      };
      lanes.set(`${warp} ${token}`, { ...lane, rows: [last, ...lane.rows] });
    }
    const ranked = [...lanes.values()].sort((a, b) => a.rank - b.rank);
    const leading = ranked.filter((lane) => lane.rank === ranked[0].rank).length;
    found.push({ row: first, rows: last - first, lanes: ranked.map((lane) => lane.rows), leading });
  }
  return found;
}

/**
 * The selected role, or else the role with the most warps.
 * @param {import("./subject").Subject} subject @param {import("./state").State} state
 */
function leadingRoleOf({ layer, recording, entry }, state) {
  const selected = entry.rows.find(
    (row) => row.region === state.region && (state.role === null || row.role === state.role),
  );
  if (selected) return recording.side.roles.indexOf(selected.role);
  const warps = recording.side.roles.map(
    (_, role) => new Set(layer.rows.slice(1).flatMap((row) => (row.role === role ? [row.warp] : []))).size,
  );
  return warps.indexOf(Math.max(...warps));
}

/**
 * The finest division of a slot whose bands are tall enough, or null if not even the whole slot is.
 * @param {import("./frame").Frame} frame @param {import("./data").Layer} layer @param {number} role
 */
function divide(frame, layer, role) {
  if (frame.rowHeight >= BAND_PIXELS) {
    return layer.rows.map((_, row) => ({ row, rows: 1, lanes: [[row]], leading: 1 }));
  }
  const keys = /** @type {((row: import("./data").Layer["rows"][0]) => unknown)[]} */ ([
    (row) => row.warp,
    (row) => row.role,
    () => 0,
  ]);
  for (const key of keys) {
    const found = strips(layer, key, role);
    if (found.length === 0) return null;
    // The blocks' own row goes to the first warps.
    Object.assign(found[0], { row: 0, rows: found[0].rows + 1 });
    if (found.every((strip) => strip.rows * frame.rowHeight >= BAND_PIXELS)) return found;
  }
  return null;
}

/**
 * @param {import("./frame").Frame} frame @param {import("./subject").Subject | undefined} subject
 * @param {import("./state").State} state
 */
export function bandsOf(frame, subject, state) {
  /** @type {Band[]} */
  const bands = [];
  const add = (
    /** @type {number} */ from,
    /** @type {number} */ to,
    /** @type {Omit<Band, "top" | "bottom">} */ band,
  ) => {
    const [top, bottom] = [from, to].map((y) => Math.round(y - frame.top));
    if (bottom > 0 && top < frame.height && bottom > top) bands.push({ top, bottom, ...band });
  };
  const role = subject ? leadingRoleOf(subject, state) : 0;
  const division = subject ? divide(frame, subject.layer, role) : null;
  const [whole = { lanes: [], leading: 1 }] = subject ? strips(subject.layer, () => 0, role) : [];
  const units = Math.ceil(1 / frame.unitHeight);
  for (let unit = frame.units[0] - (frame.units[0] % units); unit < frame.units[1]; unit += units) {
    if (!division) {
      const { lanes, leading } = whole;
      add(frame.y(unit), frame.y(unit + units), {
        unit,
        units,
        slot: 0,
        slots: frame.slots,
        lanes,
        leading,
        single: false,
      });
      continue;
    }
    const single = frame.rowHeight >= BAND_PIXELS;
    for (let slot = 0; slot < frame.slots; slot++) {
      for (const { row, rows, lanes, leading } of division) {
        add(frame.y(unit, slot, row), frame.y(unit, slot, row + rows), {
          unit,
          units: 1,
          slot,
          slots: 1,
          lanes,
          leading,
          single,
        });
      }
    }
  }
  return bands;
}
