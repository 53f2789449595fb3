// The moves that buttons, keys and links make: to a level of detail, to a launch, to a pass, and to a finding.
import { padded } from "./session.js";
import { firstAfter, pinOf } from "./tracks.js";

/** @typedef {import("./session").Session} Session */
/** @typedef {import("./subject").Subject} Subject */
/** @typedef {import("./tracks").Pass} Pass */
/** @typedef {import("./state").State} State */

/** The level "Passes" shows about this many passes of one warp. */
const PASSES_IN_VIEW = 16;

/**
 * Scales a range about one of its points.
 * @param {number[]} range @param {number} factor
 */
export function scaled(range, factor, about = (range[0] + range[1]) / 2) {
  return range.map((end) => about + (end - about) * factor);
}

/**
 * Moves a range by a part of its length.
 * @param {number[]} range @param {number} part
 */
export function moved([from, to], part) {
  return [from + part * (to - from), to + part * (to - from)];
}

/**
 * The middle of a track, in the units of the state's `rows`.
 * @param {Subject} subject @param {import("./tracks").Track} track
 */
function middleOf({ layer }, track) {
  return track.unit + (track.slot + (track.row + 0.5) / layer.rows.length) / layer.slots;
}

/** @param {Session} session @param {Subject} subject */
function shiftOf(session, subject) {
  return subject.side ? session.state.shift : 0;
}

/**
 * The place of the subject's launch that is nearest to the middle of the view, moved on by `steps` launches.
 * @param {Session} session @param {Subject} subject
 */
function nearLaunch(session, subject, steps = 0) {
  const { start, end, cut } = subject.recording.launches;
  const middle = (session.state.view[0] + session.state.view[1]) / 2 + shiftOf(session, subject);
  const all = subject.recording.launchesOf(subject.entry);
  const kept = all.filter((place) => cut[place] > start[place] || cut[place] >= end[place]);
  const places = kept.length ? kept : all;
  const distance = (/** @type {number} */ place) => Math.max(start[place] - middle, middle - end[place], 0);
  const nearest = places.reduce((best, place, i) => (distance(place) < distance(places[best]) ? i : best), 0);
  return places.length ? places[Math.min(Math.max(nearest + steps, 0), places.length - 1)] : null;
}

/**
 * The view of the launch that lies `steps` after the nearest, in each capture.
 * @param {Session} session
 */
export function launchView(session, steps = 0) {
  return session.viewOf(
    session.recordings.map((_, side) => {
      const subject = session.subjects.find((each) => each.side === side);
      return subject ? nearLaunch(session, subject, steps) : null;
    }),
  );
}

/**
 * The marked pass, or else the one nearest to the middle of the view.
 * @param {Session} session
 */
function focusOf(session) {
  const pinned = session.pinned();
  const subject = session.subjectInFocus();
  if (pinned || !subject) return pinned;
  const { view, rows } = session.state;
  const [time, unit] = [(view[0] + view[1]) / 2 + shiftOf(session, subject), (rows[0] + rows[1]) / 2];
  /** @type {{subject: Subject, pass: Pass} | null} */
  let best = null;
  let least = Infinity;
  for (const track of subject.tracks.all.filter(({ row }) => row > 0)) {
    const { start, end, launch } = track.samples;
    const index = Math.min(firstAfter(end, track.first, track.last, time), track.last - 1);
    const across = Math.max(start[index] - time, time - end[index], 0) / (view[1] - view[0]);
    const down = Math.abs(middleOf(subject, track) - unit) / (rows[1] - rows[0]);
    if (across + down < least && subject.recording.belongs(launch[index], subject.entry)) {
      [best, least] = [{ subject, pass: { track, index } }, across + down];
    }
  }
  return best;
}

/**
 * The rows of a pass's block.
 * @param {Subject} subject @param {Pass} pass
 */
function blockRows({ layer }, { track }) {
  return [track.slot, track.slot + 1].map((slot) => track.unit + slot / layer.slots);
}

/**
 * The life of a pass's block, on the state's clock.
 * @param {Session} session @param {Subject} subject @param {Pass} pass
 */
function blockTime(session, subject, { track, index }) {
  const blocks = subject.tracks.at(track.unit, track.slot, 0) || track;
  const { start, end } = blocks.samples;
  const own = Math.max(firstAfter(start, blocks.first, blocks.last, track.samples.start[index]) - 1, blocks.first);
  return [start[own], end[own]].map((time) => time - shiftOf(session, subject));
}

/**
 * The view of a pass among its neighbours, with all warps of its block.
 * @param {Session} session @param {Subject} subject @param {Pass} pass
 */
export function passView(session, subject, pass) {
  const { track, index } = pass;
  const [first, last] = [
    Math.max(index - PASSES_IN_VIEW / 2, track.first),
    Math.min(index + PASSES_IN_VIEW / 2, track.last - 1),
  ];
  const [from, to] = blockTime(session, subject, pass);
  const shift = shiftOf(session, subject);
  const view = padded(
    Math.max(track.samples.start[first] - shift, from),
    Math.min(track.samples.end[last] - shift, to),
  );
  return { view, rows: blockRows(subject, pass) };
}

/** @param {(session: Session, subject: Subject, pass: Pass) => Partial<State>} around */
function aroundFocus(around) {
  return (/** @type {Session} */ session) => {
    const focus = focusOf(session);
    return focus ? around(session, focus.subject, focus.pass) : {};
  };
}

/**
 * The levels of detail, from the whole run inwards.
 * @type {{name: string, view: (session: Session) => Partial<State>}[]}
 */
export const LEVELS = [
  { name: "Run", view: (session) => ({ view: session.wholeRun(), rows: [0, session.units] }) },
  { name: "Launch", view: (session) => ({ ...launchView(session), rows: session.rowsOf(session.state.kernel) }) },
  {
    name: "SM",
    view: aroundFocus((session, _, { track }) => ({ ...launchView(session), rows: [track.unit, track.unit + 1] })),
  },
  {
    name: "Block",
    view: aroundFocus((session, subject, pass) => {
      const [from, to] = blockTime(session, subject, pass);
      return { view: padded(from, to), rows: blockRows(subject, pass) };
    }),
  },
  { name: "Passes", view: aroundFocus(passView) },
];

/**
 * The changes that mark a pass, and bring it into view.
 * @param {Session} session @param {Subject} subject @param {Pass} pass
 */
export function marking(session, subject, pass) {
  const { view, rows } = session.state;
  const { track, index } = pass;
  const [start, end] = [track.samples.start[index], track.samples.end[index]].map(
    (time) => time - shiftOf(session, subject),
  );
  const unit = middleOf(subject, track);
  const around = (/** @type {number[]} */ range, /** @type {number} */ middle) =>
    range.map((each) => each + middle - (range[0] + range[1]) / 2);
  return {
    pin: pinOf(pass),
    side: subject.side,
    view: end < view[0] || start > view[1] ? around(view, (start + end) / 2) : view,
    rows: unit < rows[0] || unit > rows[1] ? around(rows, unit) : rows,
  };
}

/**
 * Marks the pass that lies `along` passes later in the marked one's track, or `down` tracks lower at the same time.
 * @param {Session} session @param {number} along @param {number} down
 */
export function stepMark(session, along, down) {
  const focus = focusOf(session);
  if (!focus) return {};
  let { track, index } = focus.pass;
  if (session.pinned() && down) {
    const middle = (track.samples.start[index] + track.samples.end[index]) / 2;
    const all = focus.subject.tracks.all.filter(({ row }) => row > 0);
    track = all[all.indexOf(track) + down] || track;
    index = firstAfter(track.samples.end, track.first, track.last, middle);
  } else if (session.pinned()) {
    index += along;
  }
  return marking(session, focus.subject, { track, index: Math.min(Math.max(index, track.first), track.last - 1) });
}

/**
 * The state that shows a finding of one capture, or null if the page cannot show it.
 * @param {Session} session @param {number} side @param {import("./data").Finding} finding
 */
export function findingState(session, side, finding) {
  const kernel = session.data.pairs.findIndex((pair) => finding.entry !== null && pair[side] === finding.entry);
  if (kernel < 0) return null;
  const state = { ...session.opening(kernel), side, region: finding.region || null };
  const { place } = finding;
  if (!place) return state;
  const typical = session.entries(kernel).map((entry) => entry && entry.typical);
  const { view, shift } = session.viewOf(typical.map((each, number) => (number === side ? place.launch : each)));
  const onFirstClock = (/** @type {number[]} */ times) => times.map((time) => time - (side ? shift : 0));
  const [from, to] = onFirstClock(place.time || []);
  return /** @type {State} */ ({
    ...state,
    ...place.ranges,
    // A finding on a whole pipeline is seen in all its regions.
    region: place.rows && !place.pin && Object.keys(place.ranges).length === 0 ? null : state.region,
    time: onFirstClock(place.ranges.time || []),
    shift,
    view: place.time ? padded(from, to) : view,
    rows: place.rows || state.rows,
    pin: place.pin || [],
  });
}
