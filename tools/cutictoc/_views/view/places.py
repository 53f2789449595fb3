"""Where the samples show a finding: in which launch, at what time, and in which warps."""

from dataclasses import dataclass, field

import numpy as np

from cutictoc._analysis.findings import counters
from cutictoc._analysis.findings.finding import Finding
from cutictoc._analysis.intervals import TICKS_PER_NS
from cutictoc._data.capture import Capture, columns_of
from cutictoc._data.columns import Array, Columns
from cutictoc._data.info import Launch

#: The findings that concern a whole launch, and those that show over the whole life of a block.
_OF_LAUNCHES = {"small_grid", "probe_effect", "slow_rank", "slow_sm", "slow_block", "idle_tail", "time_slices"}
_OF_LAUNCHES |= counters.CODES
_OF_LIVES = {"drift", "serial_tail"}
#: How many passes of a loop the other findings show.
_PASSES = 6
_FOREVER_NS = 1e18


@dataclass
class Place:
    launch: int  # its id
    #: None shows the whole launch, and all its blocks.
    time_ns: tuple[float, float] | None = None
    block: int | None = None
    #: For each selected key, the first and last of each range.
    ranges: dict[str, list[float]] = field(default_factory=dict)
    #: The warp, site and start of the one pass that the finding names.
    pin: tuple[int, int, float] | None = None


def place_of(finding: Finding, capture: Capture, usual: Launch, launches: dict[int, Launch]) -> Place:
    """`usual` is the launch to show unless the finding names one. `launches` has the capture's, by id."""
    figures = finding.figures
    launch = launches.get(figures.get("launch", usual.id), usual)
    place = Place(launch.id, ranges=_selection(finding))
    if finding.code == "idle_tail":
        place.ranges["time"] = [launch.end_ns - figures["tail_ns"], launch.end_ns]
    if finding.code in _OF_LAUNCHES or finding.region not in capture.info.regions:
        return place
    columns = columns_of(capture)
    rows = np.flatnonzero(columns.launch == launch.id)
    rows = rows[columns.region[rows] == capture.info.regions.index(finding.region)]
    if len(rows) == 0:
        return place

    row = _witness(finding, columns, rows)
    place.block = int(columns.block[row])
    own = rows[(columns.block[rows] == place.block) & (columns.warp[rows] == columns.warp[row])]
    own = own[np.argsort(columns.start_ns[own], kind="stable")]
    if len(own) > _PASSES and finding.code not in _OF_LIVES:
        first = max(min(int(np.flatnonzero(own == row)[0]) - _PASSES // 2, len(own) - _PASSES - 1), 0)
        own = own[first : first + _PASSES + 1]
        place.time_ns = float(columns.start_ns[own[0]]), float((columns.start_ns[own] + columns.duration_ns[own]).max())
    if finding.code in ("outliers", "slow_value"):
        place.pin = int(columns.warp[row]), int(columns.site[row]), float(columns.start_ns[row])
    return place


def _selection(finding: Finding) -> dict[str, list[float]]:
    figures = finding.figures
    if finding.code == "outliers":
        return {"duration": [figures["min_ns"] - 1 / TICKS_PER_NS, _FOREVER_NS]}
    if finding.code == "slow_start":
        return {"iteration": [0, figures["iterations"] - 1]}
    for key, figure in (("sm", "sms"), ("block", "blocks"), ("value", "values")):
        if figure in figures:
            return {key: [end for each in sorted(figures[figure]) for end in (each, each)]}
    return {}


def _witness(finding: Finding, columns: Columns, rows: Array) -> int:
    """The pass to show, among those of the finding's region in one launch."""
    if finding.code == "slow_value":
        chosen = rows[np.isin(columns.value[rows], finding.figures["values"])]
        rows = chosen if len(chosen) else rows
    if finding.code == "outliers":
        for key in ("block", "warp", "iteration"):
            chosen = rows[getattr(columns, key)[rows] == finding.figures.get(key)]
            rows = chosen if len(chosen) else rows
    if finding.code in ("outliers", "slow_value"):
        return int(rows[columns.duration_ns[rows].argmax()])
    rank = 0 if finding.code == "slow_start" else len(rows) // 2
    return int(rows[np.argpartition(columns.start_ns[rows], rank)[rank]])
