// The rows of a timeline as an image, and which pass lies under a point of it.
import { bandsOf, ROOMY_PIXELS } from "./bands.js";
import { mix, pixel } from "./colors.js";
import { GUTTER } from "./frame.js";
import { CLAIM, Line } from "./line.js";
import { COVERAGE } from "./recording.js";
import { Visible } from "./visible.js";

/** A bar of at least this size gets its name. */
const NAMED_WIDTH = 26;
const NAMED_HEIGHT = 12;
/** How far a pass that is not selected fades into the background. */
const FADED = 0.74;

/** @typedef {import("./tracks").Pass & {from: number, to: number, band: import("./bands").Band, color: string}} Bar */

export class Picture {
  /**
   * @param {import("./session").Session} session @param {import("./frame").Frame} frame
   * @param {import("./recording").Recording} recording @param {import("./subject").Subject | undefined} subject
   * @param {number} grain As `Line` takes it.
   */
  constructor(session, frame, recording, subject, grain) {
    this.frame = frame;
    this.recording = recording;
    this.subject = subject;
    this.visible = new Visible(frame, recording);
    this.bands = bandsOf(frame, subject, session.state);
    this.line = new Line(frame, grain);
    /**
     * The bars of single tracks that are wide enough to read.
     * @type {Bar[]}
     */
    this.bars = [];
    const { theme } = session;
    const own = recording.side.sites.map((_, site) => session.color(recording.regionName(site)));
    /** The colour of each site, of each site where it is not selected, of a block, and of another kernel. */
    this.colors = [...own, ...own.map((color) => mix(color, theme.paper, FADED)), theme.wash, theme.other];
    this.pixels = Uint32Array.from(this.colors, pixel);
    this.paper = pixel(theme.paper);
  }

  /**
   * Fills `line` for one band. Returns how many of the line's tracks are the chosen kernel's.
   * @param {import("./bands").Band} band
   */
  resolve(band) {
    const { line, subject } = this;
    line.clear();
    const runs = subject && this.visible.runs.get(subject.entry.layer);
    if (subject && runs) {
      line.reopen(runs);
      this.takeWarps(band, subject);
      this.takeBlocks(band, subject.tracks, band.slot, band.slots);
    }
    const own = line.tracks.length;
    for (const [layer, others] of this.visible.runs) {
      const tracks = this.recording.tracks[layer];
      if ((subject && layer === subject.entry.layer) || (band.units === 1 && !tracks.byUnit[band.unit])) continue;
      line.reopen(others);
      this.takeBlocks(band, tracks, 0, tracks.layer.slots);
    }
    return own;
  }

  /** @param {import("./bands").Band} band @param {import("./subject").Subject} subject */
  takeWarps({ unit: first, units, slot: firstSlot, slots, lanes, leading }, { tracks, selection }) {
    const { line } = this;
    // Neighbouring bands start with different warps, so that no one warp stands for all.
    const turn = first + firstSlot;
    // Among several warps, nearly always another is in a region, and asking each in turn would be slow.
    const outermost = lanes.length * slots * units > 1 ? CLAIM.touch : CLAIM.alone;
    for (let n = 0; n < lanes.length && line.ends > 0; n++) {
      const rows = lanes[n < leading ? (n + turn) % leading : n];
      for (let unit = first; unit < first + units; unit++) {
        for (let slot = 0; slot < slots && line.ends > 0; slot++) {
          for (let level = 0; level < rows.length; level++) {
            const track = tracks.at(unit, firstSlot + ((slot + turn) % slots), rows[level]);
            if (!track || line.ends === 0) continue;
            if (level < rows.length - 1) line.take(track, CLAIM.moment, selection.narrows ? selection : null);
            else line.take(track, track.row > 0 ? outermost : CLAIM.touch, null);
          }
        }
      }
    }
  }

  /**
   * @param {import("./bands").Band} band @param {import("./tracks").Tracks} tracks
   * @param {number} first @param {number} slots
   */
  takeBlocks(band, tracks, first, slots) {
    for (let unit = band.unit; unit < band.unit + band.units; unit++) {
      for (let slot = first; slot < first + slots && this.line.ends > 0; slot++) {
        const track = tracks.at(unit, slot, 0);
        if (track) this.line.take(track, CLAIM.touch, null);
      }
    }
  }

  /**
   * The pass's place in `colors`, or -1 to leave the background visible.
   * @param {import("./tracks").Track} track @param {number} i @param {boolean} isOwn @param {boolean} isHeading
   */
  colorOf(track, i, isOwn, isHeading) {
    const sites = this.recording.side.sites.length;
    if (!isOwn || !this.subject) return 2 * sites + 1;
    if (track.row > 0) {
      const { selection } = this.subject;
      return track.samples.site[i] + (selection.narrows && selection.misses(track, i) !== 0 ? sites : 0);
    }
    // Time between a block's samples is in no region only if the page has all those samples.
    const { coverage, cut, end } = this.recording.launches;
    const launch = track.samples.launch[i];
    return isHeading || (coverage[launch] !== COVERAGE.gaps && cut[launch] >= end[launch]) ? 2 * sites : -1;
  }

  /** @param {ImageData} image It has the size of the rows' area. */
  paint(image) {
    const { width, height } = image;
    const words = new Uint32Array(image.data.buffer).fill(0);
    const { owner, index, tracks } = this.line;
    for (const band of this.bands) {
      const own = this.resolve(band);
      const roomy = band.bottom - band.top >= ROOMY_PIXELS;
      const isHeading = band.single && band.lanes[0][0] === 0;
      const [top, bottom] = [Math.max(band.top, 0), Math.min(band.bottom - Number(roomy), height)];
      const offset = top * width;
      for (let from = 0, to = 0; from < width && top < bottom; from = to) {
        while (to < width && owner[to] === owner[from] && (owner[to] < 0 || index[to] === index[from])) to++;
        if (owner[from] < 0) continue;
        const track = tracks[owner[from]];
        const isOwn = owner[from] < own;
        const color = this.colorOf(track, index[from], isOwn, isHeading);
        if (color < 0) continue;
        const word = this.pixels[color];
        for (let x = from; x < to; x++) words[offset + x] = word;
        if (!band.single || !isOwn || (track.row === 0 && !isHeading) || to - from < ROOMY_PIXELS) continue;
        if (roomy && from > 0) words[offset + from] = this.paper;
        this.bars.push({ track, index: index[from], from, to, band, color: this.colors[color] });
      }
      for (let y = top + 1; y < bottom; y++) words.copyWithin(y * width, offset, offset + width);
    }
  }

  /** The bars that have room for a name. */
  named() {
    return this.bars.filter(({ from, to, band }) => to - from >= NAMED_WIDTH && band.bottom - band.top >= NAMED_HEIGHT);
  }

  /**
   * What the canvas shows at a point: a pass or, in row 0, a block. `isOwn` is false for another kernel's block.
   * @param {number} x @param {number} y
   */
  pick(x, y) {
    const column = Math.floor(x - GUTTER);
    const band = this.bands.find(({ top, bottom }) => y - this.frame.top >= top && y - this.frame.top < bottom);
    if (!band || y < this.frame.top || column < 0 || column >= this.frame.width) return null;
    const own = this.resolve(band);
    const number = this.line.owner[column];
    return number < 0 ? null : { track: this.line.tracks[number], index: this.line.index[column], isOwn: number < own };
  }
}
