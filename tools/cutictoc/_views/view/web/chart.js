// What the three charts share: a title, a canvas of bins, and selecting a run of bins by pointer or by key.
import { showTip } from "./details.js";
import { byId, element, fill, freshPen } from "./dom.js";
import { clamp } from "./text.js";

/**
 * A chart's figures, laid out for one size of canvas.
 * @typedef {object} Plot
 * @property {import("./dom").Child[]} title
 * @property {import("./axes").Axis} axis
 * @property {number} columns How many bins lie side by side.
 * @property {(x: number, y: number) => number} binAt
 * @property {(pen: CanvasRenderingContext2D, first: number, last: number) => void} outline Draws around a run of bins.
 * @property {(pen: CanvasRenderingContext2D) => void} draw
 * @property {(bin: number) => string[]} describe
 * @property {(first: number, last: number) => Partial<import("./state").State>} select
 */
/**
 * @typedef {object} Charted
 * @property {import("./session").Session} session
 * @property {import("./axes").Axes} axes
 * @property {import("./tally").Tally[]} tallies One for each capture that has the kernel.
 * @property {number} width
 * @property {number} height
 */

export class Chart {
  /** @param {import("./session").Session} session @param {string} id @param {(charted: Charted) => Plot} makePlot */
  constructor(session, id, makePlot) {
    this.session = session;
    this.makePlot = makePlot;
    this.title = element("h2", { id: `${id}-title` });
    this.canvas = /** @type {HTMLCanvasElement} */ (
      element("canvas", { tabindex: "0", role: "application", "aria-labelledby": `${id}-title` })
    );
    fill(byId(id), [this.title, element("div.stage", {}, this.canvas)]);
    /** @type {Plot | null} */
    this.plot = null;
    /**
     * The bin at which the reader began, and the one reached since.
     * @type {number[]}
     */
    this.brush = [];
    session.on(["tally"], () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    this.followPointer();
    this.canvas.addEventListener("keydown", (event) => this.followKey(event));
    this.canvas.addEventListener("blur", () => this.setBrush([]));
  }

  draw() {
    const { session, canvas } = this;
    const tallies = session.subjects.flatMap(({ tally }) => (tally ? [tally] : []));
    if (tallies.length < session.subjects.length) return;
    const pen = freshPen(canvas);
    const { axes } = session;
    this.plot =
      axes && this.makePlot({ session, axes, tallies, width: canvas.clientWidth, height: canvas.clientHeight });
    fill(this.title, this.plot ? this.plot.title : ["No samples"]);
    if (!this.plot) return;
    this.plot.draw(pen);
    Object.assign(pen, { strokeStyle: session.theme.ink, lineWidth: 1.5 });
    if (this.brush.length) this.plot.outline(pen, Math.min(...this.brush), Math.max(...this.brush));
  }

  /** @param {number[]} brush */
  setBrush(brush) {
    this.brush = brush;
    if (brush.length === 0) showTip([]);
    this.draw();
  }

  commit() {
    if (this.plot && this.brush.length)
      this.session.go(this.plot.select(Math.min(...this.brush), Math.max(...this.brush)));
  }

  followPointer() {
    const { canvas } = this;
    canvas.addEventListener("pointerdown", (event) => {
      if (!this.plot || event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      const bin = this.plot.binAt(event.offsetX, event.offsetY);
      this.setBrush([bin, bin]);
    });
    canvas.addEventListener("pointermove", (event) => {
      if (!this.plot) return;
      const bin = this.plot.binAt(event.offsetX, event.offsetY);
      if (canvas.hasPointerCapture(event.pointerId)) this.setBrush([this.brush[0], bin]);
      showTip(this.plot.describe(bin), event.clientX, event.clientY);
    });
    canvas.addEventListener("pointerup", () => {
      this.commit();
      this.setBrush([]);
    });
    canvas.addEventListener("pointerleave", () => showTip([]));
  }

  /**
   * The arrows, Home and End move through the bins, with Shift over a run of them. Enter selects.
   * @param {KeyboardEvent} event
   */
  followKey(event) {
    if (!this.plot) return;
    const { columns, axis } = this.plot;
    const step = {
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: -columns,
      ArrowDown: columns,
      Home: -axis.bins,
      End: axis.bins,
    }[event.key];
    if (event.key === "Enter") this.commit();
    if (step === undefined || event.altKey) return;
    event.preventDefault();
    const bin = clamp((this.brush.length ? this.brush[1] : -1) + step + Number(event.key === "End"), 0, axis.bins - 1);
    this.setBrush([event.shiftKey && this.brush.length ? this.brush[0] : bin, bin]);
    const { left, top } = this.canvas.getBoundingClientRect();
    showTip(this.plot.describe(bin), left, top - 80);
  }
}

/**
 * The first and last whole value of a run of bins.
 * @param {import("./axes").Axis} axis @param {number} first @param {number} last
 */
export function wholeRange(axis, first, last) {
  return [Math.round(axis.edge(first)), Math.round(axis.edge(last + 1)) - 1];
}

/**
 * Such as "block 3" or "blocks 3 to 7".
 * @param {string} noun @param {number[]} range
 */
export function rangeText(noun, [first, last]) {
  return first === last ? `${noun} ${first}` : `${noun}${noun.endsWith("ch") ? "es" : "s"} ${first} to ${last}`;
}

/**
 * What comes before a capture's figures, if the page has two captures.
 * @param {import("./session").Session} session @param {import("./subject").Subject} subject
 */
export function sideText(session, subject) {
  return session.recordings.length > 1 ? `${subject.side ? "after" : "before"}: ` : "";
}
