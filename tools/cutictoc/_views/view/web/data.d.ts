// The data that the Python files beside this folder write into a page. Times are nanoseconds from the capture's start.

export type Span = [number, number];

export interface Packed {
  element: number;
  rows: number;
  /** Each column's name, its number of byte planes and of exceptions, and whether it holds differences. */
  columns: [string, number, number, boolean][];
}

/** One region of one role, as the summary has it. */
export interface Row {
  region: string;
  role: string;
  share: number | null;
  samples: number;
  count: number;
  total_ns: number;
  estimated: boolean;
  mean_ns: number;
  p50_ns: number;
  p99_ns: number;
  max_ns: number;
}

/** One kernel under one label, as the summary has it. */
export interface Entry {
  kernel: string;
  name: string;
  label: string;
  device: number;
  all_labels: boolean;
  kept_only: boolean;
  launches: number;
  launches_lost: boolean;
  mean_ns: number;
  total_ns: number;
  grid: number[];
  block: number[];
  registers: number;
  occupancy: number;
  probe_effect: number | null;
  no_region: { role: string; share: number }[];
  rows: Row[];
  layer: number;
  /** Whether the layer has other launches too, which are told apart by their labels. */
  by_label: boolean;
  /** The place of the typical launch among the launches. */
  typical: number | null;
  /** A role and its region, and the role and the region that they wait on. */
  waits: [string, string, string, string][];
}

/** The tracks of one kernel on one device. tracks.py explains units, slots and levels. */
export interface Layer {
  device: number;
  slots: number;
  /** The rows of a slot. The first is that of the blocks, whose warp is -1. */
  rows: { warp: number; level: number; token: boolean; role: number }[];
  /** The tables of `samples` follow each other, and have the rows of one track after another. */
  parts: { tracks: Packed; samples: Packed[] }[];
  last_block: number;
  sites: { site: number; total_ns: number; duration: Span; iteration: Span; launch: Span }[];
}

export interface Finding {
  code: string;
  kernel: string;
  region: string;
  file: string;
  line: number;
  text: string;
  stake_ns: number;
  share: number;
  rank: number | null;
  entry: number | null;
  place: {
    launch: number;
    time: Span | null;
    rows: Span | null;
    ranges: Record<string, number[]>;
    /** The unit, block, warp, site and start of one pass. */
    pin: number[] | null;
  } | null;
}

export interface SourceFile {
  name: string;
  lines?: string[];
  /** The first and last line of each site's region. */
  spans?: Record<string, Span>;
  /** Why there are no lines, as the rest of a sentence that starts with the file's name. */
  lacking?: string;
}

/** The counters of an instruction, a line or a region, as text under the `titles` of `Counters`. */
export interface Counted {
  /** The part of the kernel's stall samples. */
  share: number;
  cells: string[];
}

/** What `cutictoc explain` measured of one kernel. */
export interface Counters {
  kernel: string;
  titles: string[];
  regions: (Counted & { region: string; code: (Counted & { text: string; line: number })[] })[];
  /** `remark` names what is amiss on the line, if anything. */
  lines: (Counted & { file: string; line: number; remark: string })[];
}

export interface Side {
  title: string;
  samples: number;
  summary: string;
  remarks: string[];
  regions: { name: string; waits: boolean; barrier: boolean }[];
  roles: string[];
  labels: string[];
  sites: { region: number; has_value: boolean; file: string; line: number }[];
  /** A region, or "" for all, a value, and the value's name. */
  value_names: [string, number, string][];
  /** The rate is in cycles a nanosecond. */
  devices: { id: number; name: string; sm_count: number; rate: number }[];
  has_ranks: boolean;
  /** Whether launches that are not listed may lie between those that are. */
  lacks_launches: boolean;
  /** The rank, the device, and the number of the SM or thread, which is null for a GPU's timers. */
  units: [number, number, number | null][];
  launches: Packed;
  entries: Entry[];
  layers: Layer[];
  findings: Finding[];
  counters: Counters[];
  sources: SourceFile[];
}

export interface Sass {
  kernel: string;
  arch: string;
  region: string;
  file: string;
  line: number;
  code: string[];
}

export interface Data {
  sides: Side[];
  /** For each kernel of the page, its entry in each side. */
  pairs: (number | null)[][];
  /** The first row of a table is its head. */
  comparison: { tables: string[][][]; notes: string[] } | null;
  sass: Sass[];
}

declare global {
  /** TypeScript knows this class from version 5.1 on. */
  class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
    constructor(format: string);
  }
}
