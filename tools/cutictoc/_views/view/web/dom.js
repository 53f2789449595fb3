// Makes elements and prepares canvases. Strings always become text nodes, so no name can turn into markup.

/** @typedef {Node | string | null | false} Child */

/**
 * @param {string} tag The element's name and then its classes, such as "td.number".
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name);
  made.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  fill(made, children);
  return made;
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, children) {
  const all = document.createDocumentFragment();
  for (const child of children) if (child) all.append(child);
  parent.replaceChildren(all);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} tag @param {string} title @param {() => void} action @param {Child[]} children */
export function button(tag, title, action, ...children) {
  const made = element(`button${tag}`, { type: "button", title }, ...children);
  made.addEventListener("click", action);
  return made;
}

/** @param {string} color */
export function swatch(color) {
  const made = element("span.swatch");
  made.style.background = color;
  return made;
}

/**
 * Fills `parent` anew, and gives the focus to the element that takes the place of the one that had it.
 * @param {HTMLElement} parent @param {Child[]} children
 */
export function refill(parent, children) {
  const controls = () => /** @type {HTMLElement[]} */ (Array.from(parent.querySelectorAll("button, a, summary")));
  const focused = controls().findIndex((each) => each === document.activeElement);
  fill(parent, children);
  const now = controls();
  if (focused >= 0 && now.length) now[Math.min(focused, now.length - 1)].focus({ preventScroll: true });
}

const FONT = '11px Inter, system-ui, "Segoe UI", sans-serif';

/**
 * Clears a canvas, and returns a pen whose unit is the CSS pixel.
 * @param {HTMLCanvasElement} canvas
 */
export function freshPen(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  return Object.assign(pen, { font: FONT, textBaseline: "middle", textAlign: "left", lineWidth: 1 });
}

/**
 * Writes the first of `texts` that fits into `room`, or else the start of the last one.
 * @param {CanvasRenderingContext2D} pen @param {string[]} texts
 * @param {number} x @param {number} y @param {number} room
 */
export function writeFitted(pen, texts, x, y, room) {
  const whole = texts.find((text) => pen.measureText(text).width <= room);
  if (whole !== undefined) {
    pen.fillText(whole, x, y);
    return;
  }
  const last = texts[texts.length - 1];
  const letters = Math.floor((last.length * room) / pen.measureText(last).width) - 2;
  if (letters >= 3) pen.fillText(`${last.slice(0, letters)}…`, x, y, room);
}

/** Lets the browser handle input and draw. A timer would be slowed down in a hidden tab. */
export function breathe() {
  return new Promise((resolve) => {
    const channel = new MessageChannel();
    channel.port1.onmessage = resolve;
    channel.port2.postMessage(null);
  });
}
