// Reads the tables that packing.py writes.
import { byId } from "./dom.js";

/** The times of a table are in ticks. */
export const TICK_NS = 1 / 16;

/** One array serves every table, since fresh memory is slow. */
let unpacked = new Int32Array(0);

/**
 * Each part of a page is unpacked once, so its text is then dropped.
 * @param {number} number
 */
async function inflate(number) {
  const holder = /** @type {HTMLTemplateElement} */ (byId(`table-${number}`));
  const text = atob(holder.content.textContent || "");
  holder.remove();
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const packed = /** @type {ReadableStream<Uint8Array>} */ (new Response(bytes).body);
  return new Uint8Array(await new Response(packed.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer());
}

/** @param {Uint8Array} bytes @param {number} planes @param {Int32Array} into Gets the numbers. */
function joinPlanes(bytes, planes, into) {
  const rows = into.length;
  into.set(bytes.subarray(0, rows));
  for (let plane = 1; plane < planes; plane++) {
    const first = plane * rows;
    for (let i = 0; i < rows; i++) into[i] |= bytes[first + i] << (8 * plane);
  }
  for (let i = 0; i < rows; i++) into[i] = (into[i] >>> 1) ^ -(into[i] & 1);
}

/**
 * Fills each array of `columns`, which must be all zeros, with the column of its name. Returns `columns`.
 * @template {Record<string, Float64Array | Float32Array | Uint32Array | Int32Array | Uint16Array>} T
 * @param {import("./data").Packed} packed @param {T} columns
 */
export async function unpack({ element, rows, columns: described }, columns) {
  let bytes = await inflate(element);
  if (unpacked.length < rows) unpacked = new Int32Array(rows);
  const scratch = unpacked.subarray(0, rows);
  for (const [name, planes, count, rising] of described) {
    const column = columns[name];
    const size = planes * rows + 16 * count;
    const exceptions = new Float64Array(bytes.slice(planes * rows, size).buffer);
    if (planes > 0) {
      joinPlanes(bytes, planes, scratch);
      column.set(scratch);
    }
    if (rising && planes === 0) {
      for (let i = 0, sum = 0; i < count; i++) {
        column.fill((sum += exceptions[count + i]), exceptions[i], i + 1 < count ? exceptions[i + 1] : rows);
      }
    } else {
      for (let i = 0; i < count; i++) column[exceptions[i]] = exceptions[count + i];
      // In an array with no sign, a negative difference wraps, and so does the sum.
      if (rising) for (let i = 1; i < rows; i++) column[i] += column[i - 1];
    }
    bytes = bytes.subarray(size);
  }
  return columns;
}
