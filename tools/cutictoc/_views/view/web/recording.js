// One capture of the page: its launches, its tracks, and the names of its parts.
import { Tracks } from "./tracks.js";
import { TICK_NS, unpack } from "./unpack.js";

/** The values of `Coverage` in capture.py. */
export const COVERAGE = { whole: 0, someWarps: 1, gaps: 2 };
const WEIGHT_UNITS = 1024;

/** @param {import("./data").Packed} packed */
export async function readLaunches(packed) {
  const wide = () => new Float64Array(packed.rows);
  const narrow = () => new Uint32Array(packed.rows);
  const { duration, missing, ...table } = await unpack(packed, {
    ...{ id: narrow(), lane: narrow(), layer: narrow(), rank: narrow(), label: narrow(), coverage: narrow() },
    ...{ start: wide(), duration: wide(), missing: wide(), weight: wide() },
  });
  const start = table.start.map((ticks) => ticks * TICK_NS);
  const end = start.map((time, i) => time + duration[i] * TICK_NS);
  const order = table.id.map((_, i) => i).sort((a, b) => start[a] - start[b] || a - b);
  let latest = -Infinity;
  return {
    ...table,
    start,
    end,
    weight: table.weight.map((units) => units / WEIGHT_UNITS),
    /** The page lacks the samples from this time to the launch's end. */
    cut: end.map((time, i) => time - missing[i] * TICK_NS),
    /** The places of the launches, by their starts. */
    order,
    /** The latest end of the launches up to each entry of `order`. */
    reach: Float64Array.from(order, (place) => (latest = Math.max(latest, end[place]))),
  };
}

export class Recording {
  /** @param {import("./data").Side} side @param {Awaited<ReturnType<typeof readLaunches>>} launches */
  constructor(side, launches) {
    this.side = side;
    this.launches = launches;
    this.tracks = side.layers.map((layer) => new Tracks(layer));
    const { order, start, reach } = launches;
    /** @type {import("./data").Span} */
    this.span = order.length ? [start[order[0]], reach[reach.length - 1]] : [0, 1000];
    this.lanes = launches.lane.reduce((most, lane) => Math.max(most, lane + 1), 1);
    this.regionOfSite = Uint16Array.from(side.sites, (site) => site.region);
    /** Each run of units that belong to one device of one rank. */
    this.machines = side.units.flatMap(([rank, device], first) => {
      const differs = (/** @type {(number | null)[]} */ unit) => unit[0] !== rank || unit[1] !== device;
      if (first > 0 && !differs(side.units[first - 1])) return [];
      const count = side.units.slice(first).findIndex(differs);
      return [{ rank, device, first, last: count < 0 ? side.units.length : first + count }];
    });
  }

  /** @param {number} site */
  regionName(site) {
    return this.side.regions[this.regionOfSite[site]].name;
  }

  /**
   * Cycles a nanosecond, or zero for the CPU, whose clock counts no cycles.
   * @param {number} device
   */
  rate(device) {
    const found = this.side.devices.find((each) => each.id === device);
    return found && device >= 0 ? found.rate : 0;
  }

  /** @param {number} unit */
  unitName(unit) {
    const [rank, device, number] = this.side.units[unit];
    const several = this.side.devices.filter((each) => each.id >= 0).length > 1;
    const owner = (this.side.has_ranks ? `rank ${rank} ` : "") + (several && device >= 0 ? `GPU ${device} ` : "");
    return owner + (number === null ? "timers" : `${device < 0 ? "thread" : "SM"} ${number}`);
  }

  /**
   * Whether the launch at `place` is one of the entry's.
   * @param {number} place @param {import("./data").Entry} entry
   */
  belongs(place, entry) {
    const { layer, label } = this.launches;
    return layer[place] === entry.layer && (!entry.by_label || this.side.labels[label[place]] === entry.label);
  }

  /**
   * The entry that has the launch at `place`, or -1.
   * @param {number} place
   */
  entryOf(place) {
    return this.side.entries.findIndex((entry) => this.belongs(place, entry));
  }

  /**
   * The places of the entry's launches, by their starts.
   * @param {import("./data").Entry} entry
   */
  launchesOf(entry) {
    return this.launches.order.filter((place) => this.belongs(place, entry));
  }

  /**
   * Ever shorter names for the launch at `place`.
   * @param {number} place
   */
  launchNames(place) {
    const { id, label, layer, rank } = this.launches;
    const entry = this.side.entries.find((each) => each.layer === layer[place]);
    const own = `launch ${id[place]}${this.side.has_ranks ? ` of rank ${rank[place]}` : ""}`;
    const [kernel, labelled] = [entry ? entry.name : "", this.side.labels[label[place]]];
    return [[...new Set([kernel, labelled, own])].filter(Boolean).join(" · "), kernel || labelled || own];
  }

  /** @param {string} region @param {number} value */
  valueText(region, value) {
    const named = (/** @type {string} */ of) =>
      this.side.value_names.find((each) => each[0] === of && each[1] === value);
    const found = named(region) || named("");
    return found ? `${value} (${found[2]})` : `${value}`;
  }
}
