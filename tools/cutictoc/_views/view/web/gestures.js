// What the pointer, the wheel and the keys do in a timeline.
import { launchLines, passLines, showTip } from "./details.js";
import { AXIS_HEIGHT, GUTTER, LAUNCH_HEIGHT } from "./frame.js";
import { launchView, LEVELS, moved, passView, scaled, stepMark } from "./navigation.js";
import { padded } from "./session.js";
import { pinOf } from "./tracks.js";

/** @typedef {import("./timeline").Timeline} Timeline */
/** @typedef {import("./state").State} State */
/** @typedef {import("./frame").Frame} Frame */

/** A pointer that moves less than this has clicked. */
const CLICK_PIXELS = 4;

/**
 * The launch under a point, be it in the lanes of launches or as another kernel's block; and else the pass there.
 * @param {Timeline} timeline @param {MouseEvent} mouseEvent
 */
function thingAt({ picture }, { offsetX: x, offsetY: y }) {
  const lane = picture.visible.lanes[Math.floor((y - AXIS_HEIGHT) / LAUNCH_HEIGHT)];
  const pass = picture.pick(x, y);
  const launch = pass && !pass.isOwn ? pass.track.samples.launch[pass.index] : lane && lane[Math.floor(x - GUTTER)];
  return { launch: launch >= 0 ? launch : null, pass: pass && pass.isOwn ? pass : null };
}

/**
 * A click on a launch chooses its kernel, and a click on a pass marks the pass.
 * @param {Timeline} timeline @param {MouseEvent} event
 */
function click(timeline, event) {
  const { session, side, recording, picture } = timeline;
  const { launch, pass } = thingAt(timeline, event);
  if (launch === null) {
    session.set({ pin: pass && pass.track.row > 0 ? pinOf(pass) : [], side });
  } else if (!picture.subject || !recording.belongs(launch, picture.subject.entry)) {
    const kernel = session.data.pairs.findIndex((pair) => pair[side] === recording.entryOf(launch));
    const { view, rows, shift } = session.state;
    if (kernel >= 0) session.go({ ...session.opening(kernel), view, rows, shift });
  }
}

/**
 * A double click on a launch shows all of it, and one on a pass shows the pass among its neighbours, or then alone.
 * @param {Timeline} timeline @param {MouseEvent} event
 */
function doubleClick(timeline, event) {
  const { session, recording, picture } = timeline;
  const { launch, pass } = thingAt(timeline, event);
  const between = (/** @type {number} */ from, /** @type {number} */ to) =>
    padded(from - picture.frame.shift, to - picture.frame.shift);
  if (launch !== null) {
    session.go({ view: between(recording.launches.start[launch], recording.launches.end[launch]) });
  } else if (pass && picture.subject) {
    const near = passView(session, picture.subject, pass);
    const { view, rows } = session.state;
    const isNear =
      view[1] - view[0] < 2 * (near.view[1] - near.view[0]) && rows[1] - rows[0] < 2 * (near.rows[1] - near.rows[0]);
    session.go(
      isNear ? { view: between(pass.track.samples.start[pass.index], pass.track.samples.end[pass.index]) } : near,
    );
  }
}

/**
 * A drag moves the view. With Shift, or on the axis, it measures a time and selects it.
 * @param {Timeline} timeline
 */
function followPointer(timeline) {
  const { canvas, session } = timeline;
  /** @type {{x: number, y: number, state: State, frame: Frame, measures: boolean, far: boolean} | null} */
  let drag = null;
  canvas.addEventListener("pointerdown", ({ button, offsetX: x, offsetY: y, shiftKey, pointerId }) => {
    if (button !== 0) return;
    canvas.setPointerCapture(pointerId);
    drag = {
      x,
      y,
      state: session.state,
      frame: timeline.picture.frame,
      measures: shiftKey || y < AXIS_HEIGHT,
      far: false,
    };
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!drag) {
      const { launch, pass } = thingAt(timeline, event);
      const { subject } = timeline.picture;
      const lines =
        launch !== null ? launchLines(timeline.recording, launch) : pass && subject ? passLines(subject, pass) : [];
      showTip(lines, event.clientX, event.clientY);
      return;
    }
    const { frame, state } = drag;
    const [across, down] = [Math.round(event.offsetX - drag.x), event.offsetY - drag.y];
    drag.far = drag.far || Math.hypot(across, down) >= CLICK_PIXELS;
    if (!drag.far) return;
    showTip([]);
    if (drag.measures) {
      timeline.measured = [drag.x, event.offsetX].map((x) => frame.timeAt(x) - frame.shift).sort((a, b) => a - b);
      timeline.request();
    } else {
      session.set({
        view: moved(state.view, -across / frame.width),
        rows: state.rows.map((unit) => unit - down / frame.unitHeight),
      });
    }
  });
  canvas.addEventListener("pointerup", (event) => {
    if (drag && !drag.far) click(timeline, event);
    else if (timeline.measured.length) session.go({ time: timeline.measured });
  });
  canvas.addEventListener("lostpointercapture", () => {
    drag = null;
    timeline.measured = [];
    timeline.request();
  });
  canvas.addEventListener("pointerleave", () => showTip([]));
  canvas.addEventListener("dblclick", (event) => doubleClick(timeline, event));
}

/**
 * The wheel zooms time. With Shift, or over the names, it zooms the rows. Sideways, it moves through time.
 * @param {Timeline} timeline
 */
function followWheel(timeline) {
  const onWheel = (/** @type {WheelEvent} */ event) => {
    const { session } = timeline;
    const { frame } = timeline.compose();
    const { view, rows } = session.state;
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const [across, down] = [event.deltaX * pixels, event.deltaY * pixels];
    event.preventDefault();
    showTip([]);
    if (event.shiftKey || event.offsetX < GUTTER) {
      session.set({ rows: scaled(rows, 1.003 ** (down || across), Math.min(frame.unitAt(event.offsetY), rows[1])) });
    } else if (Math.abs(across) > Math.abs(down)) {
      session.set({ view: moved(view, across / frame.width) });
    } else {
      session.set({ view: scaled(view, 1.003 ** down, frame.timeAt(event.offsetX) - frame.shift) });
    }
  };
  timeline.canvas.addEventListener("wheel", onWheel, { passive: false });
}

/**
 * What a key changes, or undefined if it means nothing here. body.html lists the keys for the reader.
 * @param {Timeline} timeline @param {KeyboardEvent} keyboardEvent
 */
function keyChange({ session, side }, { key, shiftKey }) {
  const { view, rows } = session.state;
  const arrow = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[key];
  if (arrow && shiftKey) {
    if (session.state.side !== side) session.set({ side, pin: [] });
    return stepMark(session, arrow[0], arrow[1]);
  }
  if (arrow) return { view: moved(view, arrow[0] / 8), rows: moved(rows, arrow[1] / 8) };
  if (LEVELS[Number(key) - 1]) return LEVELS[Number(key) - 1].view(session);
  /** @type {Record<string, () => Partial<State>>} */
  const others = {
    w: () => ({ view: scaled(view, 2 / 3) }),
    s: () => ({ view: scaled(view, 3 / 2) }),
    a: () => ({ view: moved(view, -1 / 8) }),
    d: () => ({ view: moved(view, 1 / 8) }),
    e: () => ({ rows: scaled(rows, 2 / 3) }),
    q: () => ({ rows: scaled(rows, 3 / 2) }),
    "[": () => launchView(session, -1),
    "]": () => launchView(session, 1),
    enter: () => ({ time: view }),
  };
  const action = others[{ "+": "w", "=": "w", "-": "s" }[key] || key.toLowerCase()];
  return action && action();
}

/** @param {Timeline} timeline */
export function followGestures(timeline) {
  followPointer(timeline);
  followWheel(timeline);
  timeline.canvas.addEventListener("keydown", (event) => {
    // AltGr, which some keyboards need for brackets, counts as both Ctrl and Alt.
    const change = event.metaKey || event.ctrlKey !== event.altKey ? undefined : keyChange(timeline, event);
    if (!change) return;
    event.preventDefault();
    timeline.session.set(change);
  });
}
