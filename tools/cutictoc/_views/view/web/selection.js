// Which passes of one capture the reader has selected.
import { hasSelection } from "./state.js";

/** The reasons for which a pass is not selected. Each chart disregards the one that the chart itself sets. */
export const MISS = { duration: 1, order: 2, place: 4, region: 8, other: 16 };

/**
 * Whether `low` to `high` touches one of the ranges. With no ranges, everything does.
 * @param {Float64Array} ranges @param {number} low @param {number} high
 */
export function touches(ranges, low, high) {
  for (let i = 0; i < ranges.length; i += 2) if (high >= ranges[i] && low <= ranges[i + 1]) return true;
  return ranges.length === 0;
}

export class Selection {
  /**
   * @param {import("./recording").Recording} recording @param {import("./data").Entry} entry
   * @param {import("./state").State} state @param {number} shift From the state's times to this capture's.
   */
  constructor(recording, entry, state, shift) {
    const { side, launches } = recording;
    this.narrows = hasSelection(state) || entry.by_label;
    this.time = Float64Array.from(state.time, (time) => time + shift);
    this.duration = Float64Array.from(state.duration);
    this.iteration = Float64Array.from(state.iteration);
    this.block = Float64Array.from(state.block);
    this.value = Float64Array.from(state.value);
    const [launch, sm] = [state.launch, state.sm].map((ranges) => Float64Array.from(ranges));
    this.launchMisses = Uint8Array.from(launches.id, (id, place) =>
      !recording.belongs(place, entry) ? MISS.other : touches(launch, id, id) ? 0 : MISS.order,
    );
    this.unitMisses = Uint8Array.from(side.units, ([, , number]) =>
      touches(sm, number || 0, number || 0) ? 0 : MISS.place,
    );
    this.roleMisses = Uint8Array.from(side.roles, (role) =>
      state.role === null || role === state.role ? 0 : MISS.region,
    );
    this.siteMisses = Uint8Array.from(side.sites, (site, number) => {
      const elsewhere = state.region !== null && recording.regionName(number) !== state.region;
      return (elsewhere ? MISS.region : 0) | (state.value.length && !site.has_value ? MISS.other : 0);
    });
  }

  /**
   * The sum of the reasons for which a pass is not selected.
   * @param {import("./tracks").Track} track @param {number} i
   */
  misses(track, i) {
    const { samples } = track;
    const start = samples.start[i];
    const end = samples.end[i];
    let misses = this.launchMisses[samples.launch[i]] | this.unitMisses[track.unit];
    misses |= this.siteMisses[samples.site[i]] | this.roleMisses[samples.role[i]];
    if (this.time.length && !touches(this.time, start, end)) misses |= MISS.other;
    if (this.value.length && !touches(this.value, samples.value[i], samples.value[i])) misses |= MISS.other;
    if (this.duration.length && !touches(this.duration, end - start, end - start)) misses |= MISS.duration;
    if (this.block.length && !touches(this.block, samples.block[i], samples.block[i])) misses |= MISS.place;
    if (this.iteration.length && !touches(this.iteration, samples.iteration[i], samples.iteration[i]))
      misses |= MISS.order;
    return misses;
  }
}
