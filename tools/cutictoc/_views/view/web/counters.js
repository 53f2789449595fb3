// The hardware counters of `cutictoc explain`, beside the source's lines and the region's instructions.
import { element } from "./dom.js";

/** @typedef {import("./data").Counters} Counters */
/** @typedef {import("./data").Counted} Counted */

/** A smaller part of the stall samples would print as 0%. */
const LEAST_STALLS = 0.005;

/**
 * The part of the stall samples, on a bar of that length.
 * @param {string} tag @param {Counters} counters @param {Counted | undefined} counted
 */
export function stallBar(tag, counters, counted) {
  const made = element(`${tag}.stalls`);
  if (!counted) return made;
  made.title = counters.titles.map((title, column) => `${title}: ${counted.cells[column]}`).join("\n");
  made.style.setProperty("--part", `${100 * counted.share}%`);
  made.append(counted.share >= LEAST_STALLS ? counted.cells[0] : "");
  return made;
}

/**
 * A region's sums, and then each of its instructions that ran.
 * @param {Counters} counters @param {Counters["regions"][0]} region
 */
export function countedCode(counters, region) {
  /** @param {string} tag @param {Counted} counted @param {string} line @param {string} text */
  const row = (tag, counted, line, text) =>
    element(
      tag,
      {},
      stallBar("td", counters, counted),
      element("td", {}, line),
      element("td.instruction", { title: text }, text),
      ...counted.cells.slice(2, -1).map((cell) => element("td", {}, cell === "-" ? "" : cell)),
      element("td", {}, counted.share >= LEAST_STALLS && counted.cells[counted.cells.length - 1]),
    );
  const [stalls, , ...others] = counters.titles;
  return element(
    "table.counted",
    {},
    element("tr", {}, ...[stalls, "line", "instruction", ...others].map((title) => element("th", {}, title))),
    row("tr.sum", region, "", `all of ${region.region}`),
    ...region.code.map((each) => row("tr", each, each.line ? `${each.line}` : "", each.text)),
  );
}
