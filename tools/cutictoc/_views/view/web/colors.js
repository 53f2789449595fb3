// The colours of regions, of the theme, and of time whose samples are missing.

/** After Okabe and Ito, so that they stay apart with any common colour blindness. Waits take the warm ones first. */
const WORK_COLORS = ["#0072b2", "#00a876", "#56b4e9", "#f0e442", "#cc79a7", "#e69f00", "#d55e00"];
const WAIT_COLORS = ["#e69f00", "#d55e00", "#cc79a7", "#f0e442", "#56b4e9", "#00a876", "#0072b2"];

/** @param {string} color Such as "#0072b2". */
function channels(color) {
  return [1, 3, 5].map((place) => parseInt(color.slice(place, place + 2), 16));
}

/**
 * The colour that lies `part` of the way from `from` to `to`.
 * @param {string} from @param {string} to @param {number} part
 */
export function mix(from, to, part) {
  const target = channels(to);
  const mixed = channels(from).map((value, i) => Math.round(value + (target[i] - value) * part));
  return `#${mixed.map((value) => value.toString(16).padStart(2, "0")).join("")}`;
}

/**
 * The colour as a word of an `ImageData`.
 * @param {string} color
 */
export function pixel(color) {
  return new Uint32Array(Uint8Array.of(...channels(color), 255).buffer)[0];
}

/**
 * The colour of text on `color`.
 * @param {string} color
 */
export function inkOn(color) {
  const [red, green, blue] = channels(color);
  return 0.3 * red + 0.59 * green + 0.11 * blue > 125 ? "#14181d" : "#ffffff";
}

/**
 * Gives each region of one kernel a colour. After the first seven come lighter ones, then darker, and then repeats.
 * @param {{name: string, waits: boolean}[]} regions
 */
export function regionColors(regions) {
  /** @type {Map<string, string>} */
  const colors = new Map();
  const used = new Set();
  for (const { name, waits } of regions) {
    if (colors.has(name)) continue;
    const hues = waits ? WAIT_COLORS : WORK_COLORS;
    const all = [
      ...hues,
      ...hues.map((hue) => mix(hue, "#ffffff", 0.55)),
      ...hues.map((hue) => mix(hue, "#000000", 0.4)),
    ];
    if (used.size === all.length) used.clear();
    const color = all.find((each) => !used.has(each)) || all[0];
    used.add(color);
    colors.set(name, color);
  }
  return colors;
}

/**
 * A scale from 0 to 1 that grows steadily lighter, so that its order needs no hue.
 * @param {number} part
 */
export function heat(part) {
  const stops = ["#35408f", "#2c7f9e", "#4fb588", "#f2dd4b"];
  const place = Math.min(Math.floor(part * 3), 2);
  return mix(stops[place], stops[place + 1], part * 3 - place);
}

/** The places in `MISSING`. */
export const LACK = { none: -1, notRecorded: 0, leftOut: 1, lost: 2 };
/** Why time may lack samples, from the mildest cause on. Each has a pattern of its own, and not only a colour. */
export const MISSING = [
  { name: "not recorded", title: "Only some launches, blocks or warps recorded here, so others may have run." },
  { name: "not in this page", title: "The capture has these samples, but the page's limit left them out." },
  { name: "lost", title: "Samples were lost here, so a gap may not be idle time." },
];

/** @param {number} cause A place in `MISSING`. @param {string} color */
function missingTile(cause, color) {
  const tile = Object.assign(document.createElement("canvas"), { width: 6, height: 6 });
  const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  pen.fillStyle = color;
  for (let i = 0; i < 6; i++) {
    if (cause === LACK.notRecorded && i % 3 === 0) pen.fillRect(i, i, 1, 1);
    if (cause === LACK.leftOut) pen.fillRect(2, i, 1, 1);
    if (cause === LACK.lost) pen.fillRect(i, 5 - i, 1, 1);
  }
  return tile;
}

/** @typedef {ReturnType<typeof readTheme>} Theme */

/** Takes the colours from style.css, by way of an element, which resolves the choice between light and dark. */
export function readTheme() {
  const probe = document.body.appendChild(document.createElement("i"));
  const [paper, ink, muted, rule, wash, other, accent, alert] = "paper ink muted rule wash other accent alert"
    .split(" ")
    .map((name) => {
      probe.style.color = `var(--${name})`;
      const numbers = getComputedStyle(probe).color.match(/\d+/g) || [];
      return `#${numbers.map((value) => Number(value).toString(16).padStart(2, "0")).join("")}`;
    });
  probe.remove();
  const tiles = MISSING.map((_, cause) =>
    missingTile(cause, mix([muted, muted, alert][cause], paper, cause ? 0.4 : 0)),
  );
  return { paper, ink, muted, rule, wash, other, accent, alert, tiles };
}
