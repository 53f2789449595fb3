// Reads the tables that packing.py writes.
import { byId } from "./dom.js";

/** The times of a table are in ticks. */
export const TICK_NS = 1 / 16;

/**
 * Each part of a page is unpacked once, so its text is then dropped.
 * @param {number} number
 */
async function inflate(number) {
  const holder = byId(`table-${number}`);
  const text = atob(holder.textContent || "");
  holder.remove();
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const packed = /** @type {ReadableStream<Uint8Array>} */ (new Response(bytes).body);
  return new Uint8Array(await new Response(packed.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer());
}

/**
 * @param {Uint8Array} planes @param {number} width @param {boolean} rising
 * @param {Float64Array} into Gets the column.
 */
function readColumn(planes, width, rising, into) {
  const rows = into.length;
  // Without its sign bit, a number of up to 53 bits is summed exactly.
  for (let i = 0; i < rows; i++) into[i] = planes[i] >> 1;
  for (let plane = 1, scale = 128; plane < width; plane++, scale *= 256) {
    const first = plane * rows;
    for (let i = 0; i < rows; i++) into[i] += planes[first + i] * scale;
  }
  for (let i = 0, sum = 0; i < rows; i++) {
    const sign = planes[i] & 1;
    sum = (rising ? sum : 0) + into[i] * (1 - 2 * sign) - sign;
    into[i] = sum;
  }
}

/**
 * Fills each array of `columns` with the column of its name, and returns them.
 * @template {Record<string, Float64Array | Float32Array | Uint32Array | Int32Array | Uint16Array | Uint8Array>} T
 * @param {import("./data").Packed} packed @param {T} columns
 */
export async function unpack(packed, columns) {
  const bytes = await inflate(packed.element);
  const scratch = new Float64Array(packed.rows);
  let offset = 0;
  for (const [name, width, rising] of packed.columns) {
    if (width === 0) continue;
    const column = columns[name];
    readColumn(bytes.subarray(offset), width, rising, column instanceof Float64Array ? column : scratch);
    if (!(column instanceof Float64Array)) column.set(scratch);
    offset += width * packed.rows;
  }
  return columns;
}
