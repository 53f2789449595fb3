// The chosen kernel as one capture has it: what the timeline, the charts and the source all start from.
import { Selection } from "./selection.js";

export class Subject {
  /**
   * @param {import("./recording").Recording} recording @param {import("./data").Entry} entry
   * @param {number} side @param {import("./state").State} state
   */
  constructor(recording, entry, side, state) {
    this.recording = recording;
    this.entry = entry;
    this.side = side;
    this.tracks = recording.tracks[entry.layer];
    this.layer = this.tracks.layer;
    this.selection = new Selection(recording, entry, state, side ? state.shift : 0);
    /**
     * The figures of the selection, once they are worked out.
     * @type {import("./tally").Tally | null}
     */
    this.tally = null;
  }

  /**
   * The layer's sites of one region.
   * @param {string} region
   */
  sitesOf(region) {
    return this.layer.sites.filter(({ site }) => this.recording.regionName(site) === region);
  }
}
