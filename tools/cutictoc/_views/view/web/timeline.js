// The timeline of one capture: its canvas, and the legend beneath it.
import { MISSING } from "./colors.js";
import { element, fill, freshPen, swatch } from "./dom.js";
import { Frame, GUTTER } from "./frame.js";
import { drawAxis, drawLaunches, drawRowNames } from "./margins.js";
import { drawArrows, drawBarNames, drawMarks, drawMissing, drawPin, drawRuler } from "./overlays.js";
import { Picture } from "./picture.js";
import { clamp } from "./text.js";

/** While the view moves, the picture is made coarser until painting it takes this long. It is refined at rest. */
const PAINT_MS = 16;
const COARSEST_GRAIN = 8;
const REST_MS = 120;
/** While samples are being read, drawing them more often would only delay the rest. */
const READING_MS = 500;

export class Timeline {
  /** @param {import("./session").Session} session @param {number} side */
  constructor(session, side) {
    this.session = session;
    this.side = side;
    this.recording = session.recordings[side];
    const label = `Timeline of ${this.recording.side.title}. Press ? for its keys.`;
    this.canvas = /** @type {HTMLCanvasElement} */ (
      element("canvas", { tabindex: "0", role: "application", "aria-label": label })
    );
    this.legend = element("div.legend");
    this.element = element("div.timeline", {}, element("div.stage", {}, this.canvas), this.legend);
    this.scratch = document.createElement("canvas");
    this.image = new ImageData(1, 1);
    /**
     * The time that the reader is dragging over.
     * @type {number[]}
     */
    this.measured = [];
    this.legendKey = "";
    this.requested = false;
    this.drawnAt = -Infinity;
    /** What the last picture would have cost in full detail. */
    this.paintMs = 0;
    this.restTimer = 0;
    /** What the canvas shows now. */
    this.picture = this.compose();
    session.on(["view", "tally"], () => this.request());
    session.on(["samples"], () => {
      if (this.canvas.dataset.begun === "true") this.requestAfter(this.drawnAt + READING_MS - performance.now());
      else this.request();
    });
    new ResizeObserver(() => this.request()).observe(this.canvas);
  }

  compose(grain = 1) {
    const { session, side, recording } = this;
    const subject = session.subjects.find((each) => each.side === side);
    const frame = new Frame(this.canvas, session.state, side, recording, subject ? subject.layer : null);
    return new Picture(session, frame, recording, subject, grain);
  }

  /** Draws once before the next frame, however often it is asked. */
  request() {
    if (this.requested) return;
    this.requested = true;
    requestAnimationFrame(() => {
      this.requested = false;
      this.draw();
    });
  }

  /** @param {number} ms */
  requestAfter(ms) {
    clearTimeout(this.restTimer);
    this.restTimer = setTimeout(() => this.request(), ms);
  }

  /**
   * Returns a canvas that holds the picture.
   * @param {Picture} picture
   */
  painted(picture) {
    const { width, height } = picture.frame;
    if (this.image.width !== width || this.image.height !== height) {
      this.image = new ImageData(width, height);
      Object.assign(this.scratch, { width, height });
    }
    const began = performance.now();
    picture.paint(this.image);
    this.paintMs = (performance.now() - began) * picture.line.grain;
    /** @type {CanvasRenderingContext2D} */ (this.scratch.getContext("2d")).putImageData(this.image, 0, 0);
    return this.scratch;
  }

  draw() {
    const { theme, state } = this.session;
    const moves = performance.now() - this.drawnAt < REST_MS;
    const grain = moves ? clamp(Math.ceil(this.paintMs / PAINT_MS), 1, COARSEST_GRAIN) : 1;
    const picture = (this.picture = this.compose(grain));
    const { frame } = picture;
    const pen = freshPen(this.canvas);
    const clipped = (/** @type {number} */ left, /** @type {() => void} */ draw) => {
      pen.save();
      pen.clip(new Path2D(`M${left} ${frame.top}H${GUTTER + frame.width}v${frame.height}H${left}z`));
      draw();
      pen.restore();
    };
    const marked = state.side === this.side ? this.session.pinned() : null;
    const missing = drawMissing(pen, picture, theme);
    pen.imageSmoothingEnabled = false;
    pen.drawImage(this.painted(picture), GUTTER, frame.top);
    drawAxis(pen, picture, theme);
    drawLaunches(pen, picture, theme);
    clipped(0, () => drawRowNames(pen, picture, theme));
    let arrows = 0;
    clipped(GUTTER, () => {
      drawMarks(pen, picture);
      drawBarNames(pen, picture, theme);
      if (marked) drawPin(pen, frame, theme, marked.pass);
      arrows = drawArrows(pen, picture, theme, marked && marked.pass);
    });
    const ruled = this.measured.length ? this.measured : state.time;
    if (ruled.length) drawRuler(pen, picture, theme, ruled);
    this.describe(missing, arrows > 0);
    this.canvas.dataset.complete = `${grain === 1 && (!picture.subject || picture.subject.tracks.complete)}`;
    this.canvas.dataset.begun = `${Boolean(picture.subject && picture.subject.tracks.all.length)}`;
    this.drawnAt = performance.now();
    if (grain > 1) this.requestAfter(REST_MS);
  }

  /**
   * The legend has only what is in view.
   * @param {Set<number>} missing @param {boolean} hasArrows
   */
  describe(missing, hasArrows) {
    const { session, recording } = this;
    const { subject, visible } = this.picture;
    const { theme } = session;
    const others = [...visible.runs.keys()].some((layer) => !subject || layer !== subject.entry.layer);
    const loading = subject && !subject.tracks.complete;
    const key = JSON.stringify([session.state.kernel, theme.paper, [...missing].sort(), hasArrows, others, loading]);
    if (key === this.legendKey) return;
    this.legendKey = key;
    const item = (/** @type {Node | string} */ mark, /** @type {string} */ name, title = name) =>
      element("span", { title }, mark, name);
    const regions = subject
      ? [...new Set(subject.entry.rows.filter((row) => row.samples).map((row) => row.region))]
      : [];
    const gpu = recording.side.devices.find(({ id }) => subject && id === subject.entry.device && id >= 0);
    const sms = new Set(
      recording.side.units.flatMap(([, device, sm]) => (gpu && device === gpu.id && sm !== null ? [sm] : [])),
    ).size;
    fill(
      this.legend,
      [
        session.recordings.length > 1 && element("b", {}, recording.side.title),
        loading && element("b", {}, "Reading samples…"),
        !subject && element("span", {}, "This capture does not have the kernel."),
        subject && regions.length === 0 && element("span", {}, "The kernel has totals, and no samples to draw."),
        ...[...missing]
          .sort()
          .map((cause) =>
            item(swatch(`url(${theme.tiles[cause].toDataURL()})`), MISSING[cause].name, MISSING[cause].title),
          ),
        ...regions.map((region) => item(swatch(session.color(region)), region)),
        regions.length > 0 &&
          item(swatch(theme.wash), "in no region", "A block is alive, and no warp of this row is in a region."),
        others && item(swatch(theme.other), "other kernels"),
        hasArrows && item("↑ ", "what ended the wait"),
        gpu && sms > 0 && sms < gpu.sm_count && element("span", {}, `samples from ${sms} of ${gpu.sm_count} SMs`),
      ].map((child) => child || null),
    );
  }
}
