// Starts the page: draws the answer at once, and the timeline as its samples are read.
import { blockMap } from "./blocks.js";
import { Chart } from "./chart.js";
import { course, histogram } from "./curves.js";
import { byId, fill } from "./dom.js";
import { followGestures } from "./gestures.js";
import { showOverview } from "./overview.js";
import { readLaunches, Recording } from "./recording.js";
import { Session } from "./session.js";
import { SourcePanel } from "./source.js";
import { showStatistics } from "./statistics.js";
import { Timeline } from "./timeline.js";
import { showHeader, showToolbar } from "./toolbar.js";

async function start() {
  /** @type {import("./data").Data} */
  const data = JSON.parse(byId("data").textContent || "");
  const recordings = await Promise.all(
    data.sides.map(async (side) => new Recording(side, await readLaunches(side.launches))),
  );
  const session = new Session(data, recordings);
  const timelines = recordings.map((_, side) => new Timeline(session, side));
  timelines.forEach(followGestures);
  fill(
    byId("timelines"),
    timelines.map((timeline) => timeline.element),
  );
  document.body.classList.toggle("two", recordings.length > 1);
  showHeader(session);
  showOverview(session);
  showToolbar(session);
  session.on(["selection", "tally"], () => showStatistics(session));
  for (const [id, plot] of Object.entries({ histogram, course, blocks: blockMap })) new Chart(session, id, plot);
  new SourcePanel(session);
  addEventListener("popstate", () => session.open(location.hash));
  session.open(location.hash);
  byId("notice").hidden = true;
  await session.readSamples();
}

start().catch((error) => {
  byId("notice").hidden = false;
  fill(byId("notice"), [
    `This page cannot be shown. The file may have been cut short, or the browser may be older than 2024. ${error}`,
  ]);
  throw error;
});
