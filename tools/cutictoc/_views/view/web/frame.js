// Where times and rows lie on a timeline's canvas.

/** The room for the names of the rows, for the time axis, and for each lane of launches. */
export const GUTTER = 168;
export const AXIS_HEIGHT = 22;
export const LAUNCH_HEIGHT = 18;
const MOST_LAUNCH_LANES = 3;
/** Few rows are not stretched beyond this height. */
const TALLEST_ROW = 30;

export class Frame {
  /**
   * @param {HTMLCanvasElement} canvas @param {import("./state").State} state @param {number} side
   * @param {import("./recording").Recording} recording @param {import("./data").Layer | null} layer
   */
  constructor(canvas, state, side, recording, layer) {
    /** Added to a time of the state, it gives this capture's. */
    this.shift = side ? state.shift : 0;
    this.from = state.view[0] + this.shift;
    this.to = state.view[1] + this.shift;
    this.lanes = Math.min(recording.lanes, MOST_LAUNCH_LANES);
    /** The top and the size of the area of the rows, which begins at `GUTTER`. */
    this.top = AXIS_HEIGHT + this.lanes * LAUNCH_HEIGHT + 4;
    this.width = Math.max(canvas.clientWidth - GUTTER, 1);
    this.height = Math.max(canvas.clientHeight - this.top, 1);
    /** Nanoseconds a pixel. */
    this.step = (this.to - this.from) / this.width;
    this.slots = layer ? layer.slots : 1;
    this.rows = layer ? Math.max(layer.rows.length, 1) : 1;
    this.firstUnit = state.rows[0];
    this.unitHeight = Math.min(this.height / (state.rows[1] - state.rows[0]), TALLEST_ROW * this.slots * this.rows);
    this.slotHeight = this.unitHeight / this.slots;
    this.rowHeight = this.slotHeight / this.rows;
    /** The first unit that is at least partly visible, and the one after the last. */
    this.units = [
      Math.floor(this.firstUnit),
      Math.min(Math.ceil(this.unitAt(this.top + this.height)), recording.side.units.length),
    ];
  }

  /** @param {number} time */
  x(time) {
    return GUTTER + (time - this.from) / this.step;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.from + (x - GUTTER) * this.step;
  }

  /**
   * The top of a unit, or of one of its slots or rows.
   * @param {number} unit
   */
  y(unit, slot = 0, row = 0) {
    return this.top + (unit - this.firstUnit) * this.unitHeight + slot * this.slotHeight + row * this.rowHeight;
  }

  /** @param {number} y */
  unitAt(y) {
    return this.firstUnit + (y - this.top) / this.unitHeight;
  }

  /**
   * The middle of a track.
   * @param {import("./tracks").Track} track
   */
  yOf(track) {
    return this.y(track.unit, track.slot, track.row + 0.5);
  }
}
