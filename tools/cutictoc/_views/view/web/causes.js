// Finds what ended a wait. The report has decided which regions wait on which; this finds the one pass.
import { firstAfter } from "./tracks.js";

/** @typedef {import("./tracks").Pass} Pass */
/** @typedef {Pass & {time: number, arrived: boolean}} Cause `time` is the pass's end, or its start if it `arrived`. */

/** How many passes of a track are searched, back from the end of the wait. */
const SEARCHED = 16;
/** The awaited pass signals before its own clock is read, so it can end a little after the wait. */
const LATE_NS = 200;

/** @param {Pass} a @param {Pass} b */
function inOneBlock(a, b) {
  const [first, second] = [a.track.samples, b.track.samples];
  return first.block[a.index] === second.block[b.index] && first.launch[a.index] === second.launch[b.index];
}

/**
 * The pass of that role and region that ran during the wait, and ended nearest to its end.
 * @param {import("./subject").Subject} subject @param {Pass} wait @param {string} role @param {string} region
 */
function awaitedPass({ recording, tracks }, wait, role, region) {
  /** @type {Cause | null} */
  let found = null;
  const [start, end] = [wait.track.samples.start[wait.index], wait.track.samples.end[wait.index]];
  for (const track of tracks.beside(wait.track)) {
    const { samples } = track;
    const after = firstAfter(samples.end, track.first, track.last, end + LATE_NS);
    for (let index = after - 1; index >= Math.max(track.first, after - SEARCHED); index--) {
      if (samples.end[index] <= start) break;
      if (samples.start[index] >= end || (found && Math.abs(samples.end[index] - end) >= Math.abs(found.time - end)))
        continue;
      const matches =
        recording.regionName(samples.site[index]) === region && recording.side.roles[samples.role[index]] === role;
      if (matches && inOneBlock(wait, { track, index }))
        found = { track, index, time: samples.end[index], arrived: false };
    }
  }
  return found;
}

/**
 * The last warp to enter a barrier, if every warp of the role was then in the barrier, and not the waiting one.
 * @param {import("./subject").Subject} subject @param {Pass} wait
 */
function lastArrival({ tracks, layer }, wait) {
  const own = wait.track.samples;
  const fellows = tracks
    .beside(wait.track)
    .filter((track) => layer.rows[track.row].role === layer.rows[wait.track.row].role);
  /** @type {Map<number, Pass>} */
  const passes = new Map();
  for (const track of fellows) {
    const index = firstAfter(track.samples.start, track.first, track.last, own.end[wait.index]);
    for (let each = index - 1; each >= Math.max(track.first, index - SEARCHED) && !passes.has(track.warp); each--) {
      const pass = { track, index: each };
      if (track.samples.site[each] === own.site[wait.index] && inOneBlock(wait, pass)) passes.set(track.warp, pass);
    }
  }
  const all = [...passes.values()].map((pass) => ({
    ...pass,
    time: pass.track.samples.start[pass.index],
    arrived: true,
  }));
  const last = all.reduce((latest, each) => (each.time > latest.time ? each : latest), all[0]);
  const together =
    all.length === new Set(fellows.map((track) => track.warp)).size &&
    all.every(({ track, index }) => track.samples.end[index] >= last.time);
  return together && last.time > own.start[wait.index] ? last : null;
}

/** @param {import("./subject").Subject} subject @param {Pass} wait @returns {Cause | null} */
export function causeOf(subject, wait) {
  const { recording, entry } = subject;
  const { samples } = wait.track;
  if (wait.track.row === 0) return null;
  const region = recording.side.regions[recording.regionOfSite[samples.site[wait.index]]];
  const role = recording.side.roles[samples.role[wait.index]];
  const known = entry.waits.find((each) => each[0] === role && each[1] === region.name);
  if (known) return awaitedPass(subject, wait, known[2], known[3]);
  return region.barrier ? lastArrival(subject, wait) : null;
}
