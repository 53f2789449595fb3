"""A capture as the panels see it, and the choices that hold for a whole page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cutictoc._base.text import qualified
from cutictoc._data.capture import Capture, Coverage, columns_of, coverage_of, statistics_arrays, with_columns
from cutictoc._data.columns import Array, Columns
from cutictoc._data.info import CPU_DEVICE, Launch, cycles_per_ns, launch_labels
from cutictoc._data.names import short_kernels
from cutictoc._data.ranks.layout import rank_of
from cutictoc._native import KernelRow, Statistics
from cutictoc._views.launches import length, median_launch

from .apart import Apart
from .style import OTHER, PALETTE, TIME, Unit
from .zoom import Zoom

_CHUNK = 1 << 17
#: How far apart two ranks' launches may start and still be drawn together, in lengths of a launch.
_NEAR = 4


def chunks(columns: Columns) -> Iterator[Columns]:
    """Views short enough for NumPy's temporaries to stay in the cache."""
    for first in range(0, len(columns.region), _CHUNK):
        yield Columns._make(column[first : first + _CHUNK] for column in columns)


@dataclass(frozen=True)
class Totals:
    """A row of the summary over every pass, with those of the blocks and launches that were not drawn."""

    device: int
    role: str
    region: str  # with its kernel or label, if it ran under several
    share: float | None
    count: float
    total_ns: float
    longest: float  # in the page's unit
    name: str  # of the region alone
    kernel: KernelRow = field(compare=False)

    @property
    def section(self) -> tuple[int, str, str, bool]:
        return self.device, self.kernel.kernel, self.kernel.label, self.kernel.kept_only


@dataclass(frozen=True)
class Row(Totals):
    """A row that has samples, with their statistics in the page's unit."""

    duration: Statistics


class Subject:
    """One capture of a page, with the figures that several panels need."""

    def __init__(self, capture: Capture, name: str, unit: Unit) -> None:
        #: The capture as it was given. In `capture`, a region has a name for each kernel and label that ran it.
        self.original = capture
        self.apart = Apart(capture)
        self.capture = capture = self.apart.capture
        self.info = capture.info
        self.name = name
        #: The same samples, with `duration_ns` in the page's unit.
        self.scaled = capture
        if unit.cycles:
            self.scaled = with_columns(capture, duration_ns=columns_of(capture).cycles.astype(float))
        #: Every row of the summary, and those of them that have samples.
        self.all_rows = list(self._rows(unit))
        self.rows = [row for row in self.all_rows if isinstance(row, Row)]
        self.index = {region: index for index, region in enumerate(self.info.regions)}
        self.kinds: dict[str, set[str]] = {region: set() for region in self.info.regions}
        for site in self.original.info.sites:
            self.kinds.setdefault(self.original.info.regions[site.region], set()).add(site.kind)
        self.kinds |= {row.region: self.kinds[row.name] for row in self.all_rows}

    def _rows(self, unit: Unit) -> Iterator[Totals]:
        samples = self.scaled
        if samples is self.capture and any(row.samples != row.duration.count for row in self.capture.summary().rows):
            samples = with_columns(samples)
        kept = {(row.device, row.role, row.region): row.duration for row in samples.summary().rows}
        per_ns = {device.id: cycles_per_ns(device) if unit.cycles else 1 for device in self.info.devices}
        for row, kernel, region in self.apart.rows:
            duration = kept.get((row.device, row.role, region))
            longest = duration.max_ns if duration else 0.0
            if row.samples < row.duration.count:
                longest = max(longest, row.duration.max_ns * per_ns[row.device])
            figures = (
                row.device,
                row.role,
                region,
                row.share,
                row.estimated_count,
                row.estimated_total_ns,
                longest,
                row.region,
                kernel,
            )
            yield Row(*figures, duration) if duration else Totals(*figures)

    @cached_property
    def ranked(self) -> list[str]:
        """The regions by the falling time of their kernel, and then by falling share and time."""
        weights: dict[str, tuple[float, float, float]] = {}
        places = {key: place for place, key in enumerate(dict.fromkeys(row.section for row in self.all_rows))}
        for row in self.all_rows:
            place, share, total = weights.get(row.region, (-places[row.section], 0, 0))
            weights[row.region] = place, max(share, row.share or 0), total + row.total_ns
        return sorted(weights, key=weights.__getitem__, reverse=True)

    @cached_property
    def sampled(self) -> list[str]:
        """The regions that have samples, in the summary's order."""
        return list(dict.fromkeys(row.region for row in self.rows))

    @property
    def only_timers(self) -> bool:
        return bool(self.rows) and all(self.kinds[region] == {"timer"} for region in self.sampled)

    @property
    def is_filtered(self) -> bool:
        """Whether a filter removed samples from within launches."""
        return self.info.thinned or bool(self.info.cut_launches)

    @property
    def only_cpu(self) -> bool:
        return all(row.device == CPU_DEVICE for row in self.rows)

    @property
    def worker(self) -> str:
        return "thread" if self.only_cpu else "warp"

    def is_mark(self, region: str) -> bool:
        return self.kinds[region] == {"mark"}

    def pooled(self) -> "Subject":
        """The same capture with one row for each region, whatever the roles and devices."""
        if len(self.rows) == len(self.sampled):
            return self
        columns = columns_of(self.scaled)
        device = np.full_like(columns.device, self.rows[0].device)
        pooled = with_columns(self.scaled, role=np.zeros_like(columns.role), device=device)
        return Subject(pooled, self.name, TIME)

    def grouped(self, keys: Sequence[str], **replaced: Array) -> dict[str, Array]:
        """Statistics in the page's unit, with some key columns replaced, as by their bins."""
        return statistics_arrays(with_columns(self.scaled, **replaced), keys)

    @cached_property
    def launches(self) -> list[Launch]:
        """The launches that have samples."""
        column = columns_of(self.capture).launch
        firsts = np.flatnonzero(column[1:] != column[:-1]) + 1
        present = {*column[:1].tolist(), *np.unique(column[firsts]).tolist()}
        return [launch for launch in self.info.launches if launch.id in present]

    @cached_property
    def coverage(self) -> dict[int, Coverage]:
        """By launch id."""
        return coverage_of(self.original)

    @cached_property
    def kernel_names(self) -> dict[str, str]:
        return short_kernels(self.original.info)

    def typical_launch(self) -> Launch:
        """The launch of median length, of the kernel that takes the most time.

        A GPU's goes before the CPU's, and one that has all its samples before one that has gaps.
        """
        kernels: dict[tuple[int, str], list[Launch]] = {}
        for launch in self.launches:
            kernels.setdefault((launch.device, launch.kernel), []).append(launch)
        chosen = max(kernels.values(), key=lambda runs: (runs[0].device != CPU_DEVICE, sum(map(length, runs))))
        return median_launch(chosen, self.coverage)

    def launch_name(self, launch: Launch) -> str:
        label, kernel = launch_labels(self.info).get(launch.id, ""), self.kernel_names[launch.kernel]
        kernel = "" if label and len(self.kernel_names) == 1 else kernel
        rank = f" of rank {rank_of(self.info, [launch.id])[0]}" if self.info.ranks else ""
        return qualified(f"launch {launch.id}{rank}", kernel, label)

    def beside(self, launch: Launch) -> list[Launch]:
        """`launch`, and for each other rank the nearest run of its kernel, if near enough to see both."""
        nearest: dict[int, Launch] = {}
        runs = [each for each in self.launches if each.kernel == launch.kernel]
        runs = [each for each in runs if abs(each.start_ns - launch.start_ns) <= _NEAR * length(launch)]
        runs.sort(key=lambda each: (each is not launch, abs(each.start_ns - launch.start_ns)))
        for run, rank in zip(runs, rank_of(self.info, [each.id for each in runs]).tolist(), strict=True):
            nearest.setdefault(rank, run)
        return list(nearest.values())


@dataclass(frozen=True)
class Page:
    """The captures and the settings that all panels of a picture share."""

    subjects: Sequence[Subject]
    width: float
    unit: Unit
    #: The view is alone on the page, so it may take more room.
    alone: bool
    #: The table of regions is on the page, and serves as a legend.
    has_table: bool
    by_value: bool
    all_launches: bool
    zoom: Zoom
    #: The regions whose iterations need a log scale in any capture. Panels fill it in before any of them is drawn.
    on_log_scale: set[str] = field(default_factory=set)

    @cached_property
    def regions(self) -> list[str]:
        """The regions of all captures on the page, by falling share and time."""
        return list(dict.fromkeys(region for subject in self.subjects for region in subject.ranked))

    @cached_property
    def _colors(self) -> dict[str, str]:
        return dict(zip(self.regions, PALETTE, strict=False))

    def color(self, region: str) -> str:
        return self._colors.get(region, OTHER)

    def timed_regions(self, subject: Subject) -> list[str]:
        return [region for region in self.regions if region in subject.sampled and not subject.is_mark(region)]


def left_out(shown: int, total: int) -> str:
    return f" The {shown} largest of {total} regions; filters choose others." if shown < total else ""
