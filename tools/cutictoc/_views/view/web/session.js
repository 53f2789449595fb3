// The page's one state, and all that follows from it. The panels change it here, and redraw when they are told to.
import { axesOf } from "./axes.js";
import { readTheme, regionColors } from "./colors.js";
import { breathe } from "./dom.js";
import { fromAddress, noSelection, selectionKey, toAddress } from "./state.js";
import { Subject } from "./subject.js";
import { Tally } from "./tally.js";
import { clamp } from "./text.js";

/** @typedef {import("./state").State} State */
/**
 * What has changed: the visible part, the marked pass, the selection, its figures, or the samples in memory.
 * @typedef {"view" | "pin" | "selection" | "tally" | "samples"} Change
 */

const SHORTEST_VIEW_NS = 8;
const FEWEST_UNITS = 1 / 4096;
const ADDRESS_DELAY_MS = 150;

/**
 * Widens a time by a fiftieth on either side.
 * @param {number} from @param {number} to
 */
export function padded(from, to) {
  const margin = Math.max(to - from, SHORTEST_VIEW_NS) / 50;
  return [from - margin, to + margin];
}

/**
 * Moves a range into `low` to `high`, and gives it a length of at least `least`.
 * @param {number[]} range @param {number[]} range @param {number} least
 */
function confine([from, to], [low, high], least) {
  const length = clamp(to - from, Math.min(least, high - low), high - low);
  const first = clamp((from + to - length) / 2, low, high - length);
  return [first, first + length];
}

export class Session {
  /** @param {import("./data").Data} data @param {import("./recording").Recording[]} recordings */
  constructor(data, recordings) {
    this.data = data;
    this.recordings = recordings;
    this.theme = readTheme();
    /** @type {Map<Change, (() => void)[]>} */
    this.listeners = new Map();
    this.units = Math.max(...recordings.map((each) => each.side.units.length), 1);
    this.state = this.opening(0);
    /**
     * The chosen kernel in each capture that has it.
     * @type {Subject[]}
     */
    this.subjects = [];
    /**
     * The colours of the chosen kernel's regions.
     * @type {Map<string, string>}
     */
    this.colors = new Map();
    /** @type {import("./axes").Axes | null} */
    this.axes = null;
    this.selectionKey = "";
    this.addressTimer = 0;
  }

  /** @param {Change[]} changes @param {() => void} listener */
  on(changes, listener) {
    for (const change of changes) this.listeners.set(change, [...(this.listeners.get(change) || []), listener]);
  }

  /** @param {Change[]} changes */
  tell(...changes) {
    for (const listener of new Set(changes.flatMap((change) => this.listeners.get(change) || []))) listener();
  }

  /**
   * The entry of a kernel in each capture, or null.
   * @param {number} kernel
   */
  entries(kernel) {
    return this.recordings.map(({ side }, number) => {
      const place = kernel in this.data.pairs ? this.data.pairs[kernel][number] : null;
      return place === null ? null : side.entries[place];
    });
  }

  /**
   * A kernel's regions have the same colours under every label, and in both captures.
   * @param {number} kernel
   */
  colorsOf(kernel) {
    const regions = this.entries(kernel).flatMap((entry, number) => {
      const { side } = this.recordings[number];
      const rows = side.entries.flatMap((each) => (entry && each.layer === entry.layer ? each.rows : []));
      const waiting = new Set(side.regions.filter((each) => each.waits).map((each) => each.name));
      return rows
        .sort((a, b) => b.total_ns - a.total_ns)
        .map(({ region }) => ({ name: region, waits: waiting.has(region) }));
    });
    return regionColors(regions);
  }

  /** @param {string} region */
  color(region) {
    return this.colors.get(region) || this.theme.other;
  }

  /**
   * The view of one launch of each capture, or null for none, with their starts above each other.
   * @param {(number | null)[]} places
   */
  viewOf(places) {
    const spans = this.recordings.map(({ launches, span }, number) => {
      const place = places[number];
      return place === null ? [span[0], span[0]] : [launches.start[place], launches.end[place]];
    });
    const length = Math.max(...spans.map(([start, end]) => end - start));
    return { view: padded(spans[0][0], spans[0][0] + length), shift: spans[spans.length - 1][0] - spans[0][0] };
  }

  /**
   * The state that shows a kernel's typical launch.
   * @param {number} kernel
   */
  opening(kernel) {
    const entries = this.entries(kernel);
    const view = this.viewOf(entries.map((entry) => entry && entry.typical));
    const side = entries.length > 1 && entries[1] ? 1 : 0;
    return /** @type {State} */ ({ ...noSelection(), ...view, kernel, side, rows: this.rowsOf(kernel) });
  }

  /**
   * The units of the device that a kernel ran on.
   * @param {number} kernel
   */
  rowsOf(kernel) {
    const machines = this.entries(kernel).flatMap((entry, number) =>
      this.recordings[number].machines.filter((each) => entry && each.device === entry.device),
    );
    if (machines.length === 0) return [0, this.units];
    return [Math.min(...machines.map((each) => each.first)), Math.max(...machines.map((each) => each.last))];
  }

  /** All the time of the captures, on the first one's clock. */
  wholeRun(shift = this.state.shift) {
    const times = this.recordings.flatMap(({ span }, number) => span.map((time) => time - (number ? shift : 0)));
    return padded(Math.min(...times), Math.max(...times));
  }

  /** @param {string} address */
  open(address) {
    const given = fromAddress(address);
    const kernel = given.kernel !== undefined && given.kernel in this.data.pairs ? given.kernel : 0;
    this.set({ ...this.opening(kernel), ...given, kernel });
  }

  /**
   * Makes a change that the browser's Back button undoes.
   * @param {Partial<State>} changes
   */
  go(changes) {
    this.saveAddress("replaceState");
    this.set(changes);
    this.saveAddress("pushState");
  }

  /** @param {Partial<State>} changes */
  set(changes) {
    const state = { ...this.state, ...changes };
    state.view = confine(state.view, this.wholeRun(state.shift), SHORTEST_VIEW_NS);
    state.rows = confine(state.rows, [0, this.units], FEWEST_UNITS);
    this.state = state;
    /** @type {Change[]} */
    const changed = "pin" in changes || "side" in changes ? ["view", "pin"] : ["view"];
    if (selectionKey(state) !== this.selectionKey) {
      this.select();
      changed.push("selection");
    }
    this.tell(...changed);
    clearTimeout(this.addressTimer);
    this.addressTimer = setTimeout(() => this.saveAddress("replaceState"), ADDRESS_DELAY_MS);
  }

  /**
   * A page in a notebook has no address of its own.
   * @param {"pushState" | "replaceState"} how
   */
  saveAddress(how) {
    if (location.protocol !== "about:") history[how](null, "", toAddress(this.state));
  }

  select() {
    const { state } = this;
    this.selectionKey = selectionKey(state);
    this.subjects = this.entries(state.kernel).flatMap((entry, side) =>
      entry ? [new Subject(this.recordings[side], entry, side, state)] : [],
    );
    this.colors = this.colorsOf(state.kernel);
    const rows = this.subjects.flatMap(({ entry }) => entry.rows.filter((row) => row.samples));
    const [heaviest] = rows.sort((a, b) => b.total_ns - a.total_ns);
    this.axes = axesOf(this.subjects, state.region === null && heaviest ? heaviest.region : `${state.region}`);
    this.tally();
  }

  /** Works out the figures of the selection, unless some of its samples are still unread. */
  async tally() {
    const { subjects, axes } = this;
    document.body.setAttribute("aria-busy", "true");
    if (!subjects.every(({ tracks }) => tracks.complete)) return;
    await breathe();
    for (const subject of subjects) {
      const tally = new Tally(subject, axes);
      if (!(await tally.gather(() => subjects === this.subjects)) || subjects !== this.subjects) return;
      subject.tally = tally;
    }
    this.tell("tally");
    document.body.removeAttribute("aria-busy");
  }

  /** Reads all samples, always those of the chosen kernel first. */
  async readSamples() {
    const all = this.recordings.flatMap((recording) => recording.tracks);
    for (;;) {
      const chosen = this.subjects.map((subject) => subject.tracks);
      const next = [...chosen, ...all].find((tracks) => !tracks.complete);
      if (!next) return;
      await next.reader.next();
      if (next.complete && this.subjects.some(({ tracks }) => tracks === next)) {
        this.tally();
        this.tell("view", "pin");
      }
      this.tell("samples");
    }
  }

  /** The chosen kernel in the capture that the reader is looking at, or else in the other. */
  subjectInFocus() {
    return this.subjects.find(({ side }) => side === this.state.side) || this.subjects[0];
  }

  /** The marked pass, with its capture. */
  pinned() {
    const subject = this.subjects.find(({ side }) => side === this.state.side);
    const pass = subject && this.state.pin.length ? subject.tracks.find(this.state.pin) : null;
    return subject && pass ? { subject, pass } : null;
  }

  retheme() {
    this.theme = readTheme();
    this.tell("view", "tally", "selection");
  }
}
