"""The capture: samples, what is known about them, and their statistics.

The class has what users may call. The functions after it are for the rest of the package, which never touches a
capture's private members.
"""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa

from cutictoc._base.errors import NoMatchError
from cutictoc._base.notebook import summary_html
from cutictoc._base.text import counted, listed
from cutictoc._native import Capture as NativeCapture
from cutictoc._native import KernelRow, Metadata, Summary

from . import names, subset
from .columns import KEYS, MISSING, Array, Columns
from .counters import KernelCounters, copy_with_counters, counters_metadata
from .info import METADATA_KEY, SAMPLE_COUNT, Info, Note, info_from_native, info_to_json, with_note
from .ranks import layout
from .select import NAMED_KEYS, Choice, Item, as_keys, as_list, as_typed, has_value, key_column, names_of, select
from .totals import count_passes, filtered_totals, loss_remarks, total_arrays

StrPath = str | PathLike[str]

_WARP_KEYS = {"sm", "block", "warp"}
_PASS_KEYS = {"iteration", "value"}
_LAUNCH_KEYS = {"rank", "launch", "device", "kernel", "label"}


class Coverage(IntEnum):
    """Which of a launch's samples a capture has. host/model/coverage.hpp explains the values."""

    WHOLE = 0
    SOME_WARPS = 1
    GAPS = 2


class Capture:
    """What a profiler or a timer recorded. Immutable; `cutictoc.load` and a `Profiler` make them."""

    _info: Info
    _columns: Columns
    _metadata: Metadata
    _native: NativeCapture
    _counters: tuple[KernelCounters, ...] = ()

    def __init__(self) -> None:
        raise TypeError("a Capture comes from cutictoc.load, cutictoc.merge or a Profiler")

    def __len__(self) -> int:
        return len(self._columns.region)

    def __repr__(self) -> str:
        return f"<cutictoc.Capture: {counted(len(self), 'sample')}; regions {listed(self._info.regions)}>"

    def _repr_html_(self) -> str:
        # The one import from a higher layer, since a notebook asks the capture itself for its picture.
        from cutictoc._views.view import notebook_page

        return notebook_page(self) + summary_html(self.summary(), loss_remarks(self._info))

    @property
    def info(self) -> Info:
        """Names, sites, devices, clock fits, losses, launches, measures and totals."""
        return self._info

    @cached_property
    def samples(self) -> pa.Table:
        """One row a sample, with names resolved, its launch's `kernel` and `label`, and `rank` if ranks were merged.

        It shares the capture's memory. It carries `info` in its schema, so a part of it that is written back as Arrow
        IPC is a capture too.
        """
        arrays = {name: self._to_arrow(name, column) for name, column in self._columns._asdict().items()}
        arrays["value"] = pa.array(self._columns.value, mask=~has_value(self._info, self._columns))
        if self._info.ranks:
            arrays["rank"] = pa.array(layout.rank_of(self._info, self._columns.launch))
        for key in names.LAUNCH_KEYS:
            indices, texts = names.column(self._info, key, self._columns.launch), names.known(self._info, key)
            arrays[key] = pa.DictionaryArray.from_arrays(indices, pa.array(texts, pa.string()), safe=False)
        metadata = info_to_json(self._info, **{SAMPLE_COUNT: len(self)})
        return pa.table(arrays, metadata={METADATA_KEY: metadata} | counters_metadata(self._counters))

    @cached_property
    def totals(self) -> pa.Table:
        """One row for each kernel, role and region, over every pass whether or not its sample was kept.

        It has the fields of `info.totals`, with names resolved, and `rank` if ranks were merged. It is empty for
        timers, for files of release 0.1.0, and after a filter other than by region, role, kernel, device or rank.
        """
        arrays = total_arrays(self._info)
        return as_table(self, {name: array for name, array in arrays.items() if name != "rank" or self._info.ranks})

    def summary(self) -> Summary:
        """Prints as the C++ summary does. `rows` has each region's share and statistics, by kernel and label."""
        return self._summary

    def statistics(self, by: str | Iterable[str]) -> pa.Table:
        """Statistics of `duration_ns`, one row for each combination of the keys `by` that has samples, sorted by them.

        The keys are kernel, label, region, site, role, rank, launch, device, sm, block, warp, iteration and value. With
        none, all samples are one group. These figures count each kept sample once; `summary` and `totals` cover every
        pass.
        """
        return as_table(self, statistics_arrays(self, by))

    def filter(
        self,
        *,
        region: Choice | None = None,
        role: Choice | None = None,
        rank: Choice | None = None,
        launch: Choice | None = None,
        device: Choice | None = None,
        sm: Choice | None = None,
        block: Choice | None = None,
        warp: Choice | None = None,
        iteration: Choice | None = None,
        value: Choice | None = None,
        kernel: Choice | None = None,
        label: Choice | None = None,
    ) -> "Capture":
        """The samples that pass every filter. Shares are then of the lifetime of the chosen warps.

        Each filter is a number, a name, a `range`, text such as "0-3,7,100-", or a list of these. A launch's names
        are its kernel and its label. A kernel answers to its full name, its short one, and that of its function.
        Raises `UsageError` for an unknown name, and if nothing is left. Filters by region, role, kernel, device and
        rank keep the totals. Any other drops them, and leaves only the samples.
        """
        asked = dict(
            rank=rank,
            kernel=kernel,
            label=label,
            launch=launch,
            device=device,
            role=role,
            sm=sm,
            block=block,
            warp=warp,
            region=region,
            iteration=iteration,
            value=value,
        )
        choices = {key: as_list(choice) for key, choice in asked.items() if choice is not None}
        if not choices:
            return self
        totals = filtered_totals(self._info, choices)
        rows = np.ones(len(self), dtype=np.bool_)
        warps = rows
        for key, choice in choices.items():
            before, rows = rows, rows & select(self._info, self._columns, key, choice)
            if not rows.any() and not totals:
                raise NoMatchError(self._nothing_left(key, choice, before))
            if key in _WARP_KEYS:
                warps = rows
        info = replace(self._info, totals=totals)
        if rows.all() and max(count_passes(info), len(self)) >= count_passes(self._info):
            return self

        columns = self._columns.take(rows)
        if choices.keys() & _LAUNCH_KEYS:
            info = subset.for_launches(info, columns)
        if choices.keys() - _LAUNCH_KEYS - {"sm", "block"}:
            info = replace(info, thinned=True)
        elif choices.keys() - _LAUNCH_KEYS:
            info = replace(info, cut_launches=[launch.id for launch in info.launches])
        if choices.keys() & _WARP_KEYS:
            kept = columns if warps is rows else self._columns.take(warps)
            info = subset.for_warps(info, subset.warp_spans(kept), subset.warp_spans(self._columns))
        wording = "; ".join(f"{key} {as_typed(choice)}" for key, choice in choices.items())
        text = f"Filtered by {wording}: {len(columns.region):,} of {counted(len(self), 'sample')}."
        if not totals and count_passes(self._info) > len(self):
            text += " Totals cannot follow this filter, so the figures are over the kept samples."
        if choices.keys() & _PASS_KEYS:
            text += " Shares are these samples' part of their warps' whole lifetime."
        part = make_capture(with_note(info, Note("filtered", text)), columns, loaded=self._native.loaded)
        return with_counters(part, self._counters)

    def save(self, path: StrPath) -> Path:
        """Writes an Arrow IPC stream, and returns where. If it fails, an earlier file at `path` is intact.

        Each of several ranks saves what it recorded under its own name: run.rank3.arrows, or as `{rank}` says.
        """
        if not self._counters:
            return self._native.save(path)
        target = self._native.path_for(path)
        with tempfile.TemporaryDirectory(prefix="cutictoc-") as folder:
            copy_with_counters(self._native.save(Path(folder, "plain.arrows")), target, self._counters)
        return target

    @cached_property
    def _summary(self) -> Summary:
        return self._native.summary()

    def _to_arrow(self, name: str, array: Array) -> pa.Array:
        if name in ("region", "role"):
            texts = pa.array(names_of(self._info, name), pa.string())
            # Signed, since pandas takes no other indices. The view copies nothing.
            indices = array.view(np.int16) if array.itemsize == 2 and len(texts) < 2**15 else array.astype(np.int32)
            return pa.DictionaryArray.from_arrays(indices, texts, safe=False)
        if name in names.LAUNCH_KEYS and array.dtype.kind == "i":
            by_id = dict(zip((each.id for each in self._info.launches), names.by_launch(self._info, name), strict=True))
            return pa.array([by_id.get(launch, "") for launch in array.tolist()], pa.string())
        return pa.array(array, mask=array == MISSING if name in ("iteration", "value") else None)

    def _nothing_left(self, key: str, choice: list[Item], rows: Array) -> str:
        if len(self) == 0 and self._info.totals:
            return (
                f"the filter matches nothing: the capture has no samples, and no total has {key} {as_typed(choice)}; "
                "totals can be filtered only by region, role, kernel, device and rank"
            )
        if len(self) == 0:
            return "the filter matches nothing: the capture has no samples"
        present = key_column(self._info, self._columns, key)
        if key == "value":
            present = present[rows & has_value(self._info, self._columns)]
        else:
            present = present[rows & (present != MISSING)] if key == "iteration" else present[rows]
        if key in NAMED_KEYS:
            texts = names_of(self._info, key)
            have = listed(texts[index] for index in np.unique(present))
        else:
            have = f"{key} {present.min()} to {present.max()}" if len(present) else f"no {key}"
        samples = "the samples" if rows.all() else "the samples that pass the other filters"
        return f"the filter matches nothing: no sample has {key} {as_typed(choice)}; {samples} have {have}"


def make_capture(info: Info, columns: Columns, metadata: Metadata | None = None, loaded: bool = True) -> Capture:
    """Makes a capture that shares `columns`, which become read-only.

    Pass `metadata` if the native form of `info` is at hand, since converting many launches is slow. `loaded` is false
    if this process recorded the samples; files made from the capture then get the process's rank in their names.
    """
    for column in columns:
        column.flags.writeable = False
    metadata = metadata or Metadata.from_json(info_to_json(info))
    return _assemble(info, columns, metadata, NativeCapture(metadata, columns, loaded))


def capture_from_native(native: NativeCapture) -> Capture:
    """Wraps what a profiler collected. It shares the samples, and the statistics that the GPU has already reduced."""
    metadata = native.metadata()
    return _assemble(info_from_native(metadata), Columns._make(native.columns()), metadata, native)


def columns_of(capture: Capture) -> Columns:
    """The samples as read-only NumPy arrays."""
    return capture._columns


def counters_of(capture: Capture) -> tuple[KernelCounters, ...]:
    """What `cutictoc explain` added, if anything."""
    return capture._counters


def with_counters(capture: Capture, counters: Sequence[KernelCounters]) -> Capture:
    """The same capture, with these counters in place of its own."""
    result = _assemble(capture._info, capture._columns, capture._metadata, capture._native)
    result._counters = tuple(counters)
    return result


def native_of(capture: Capture) -> NativeCapture:
    """The same capture as the C++ library's writers take it."""
    return capture._native


def coverage_of(capture: Capture) -> dict[int, Coverage]:
    """By launch id."""
    ids = (launch.id for launch in capture._info.launches)
    return dict(zip(ids, map(list(Coverage).__getitem__, capture._native.coverage().tolist()), strict=True))


def launch_groups(capture: Capture) -> Array:
    """For each of `info.launches`, the number of its group by device, kernel and label."""
    return capture._native.launch_groups()


def kernel_rows(capture: Capture) -> list[KernelRow]:
    """The summary's `kernels` as the launches and totals give them, which spares a pass over the samples."""
    columns = Columns._make(column[:0] for column in capture._columns)
    return NativeCapture(capture._metadata, columns, True).summary().kernels


def output_path(capture: Capture, path: StrPath) -> Path:
    """Where a file made from `capture` goes: `path`, with the rank in its name if this process is one of several."""
    return capture._native.path_for(path)


def with_columns(capture: Capture, **replaced: Array) -> Capture:
    """A capture with the same metadata, in which the named columns are replaced. It has no totals."""
    metadata = capture._metadata.without_totals() if capture._info.totals else capture._metadata
    return make_capture(replace(capture._info, totals=[]), capture._columns._replace(**replaced), metadata)


def as_table(capture: Capture, arrays: dict[str, Array]) -> pa.Table:
    """Gives regions and roles their names, and makes a missing iteration or value null."""
    return pa.table({name: capture._to_arrow(name, array) for name, array in arrays.items()})


def statistics_arrays(capture: Capture, by: str | Iterable[str]) -> dict[str, Array]:
    """`Capture.statistics` as NumPy arrays. Regions and roles are indices, and -1 is a missing iteration or value.

    A kernel or a label is the id of the first launch that has it, and -1 is no label.
    """
    keys = list(as_keys(by))
    return _statistics_by_rank(capture, keys) if "rank" in keys else capture._native.statistics(keys)


def _statistics_by_rank(capture: Capture, keys: list[str]) -> dict[str, Array]:
    """The C++ reducer has no key for ranks, so each rank's samples are grouped under the first launch that is alike."""
    info, pooled = capture.info, capture
    if "launch" not in keys:
        ids = np.array([launch.id for launch in info.launches], dtype=np.uint32)
        ranks = layout.rank_of(info, ids)
        named = [names.by_launch(info, key) for key in names.LAUNCH_KEYS if key in keys]
        first_of: dict[tuple[object, ...], int] = {}
        alike = zip(ids.tolist(), ranks.tolist(), *named, strict=True)
        firsts = np.array([first_of.setdefault(tuple(rest), own) for own, *rest in alike], dtype=np.uint32)
        pooled = with_columns(capture, launch=firsts[np.searchsorted(ids, capture._columns.launch)])
    groups = pooled._native.statistics(list(dict.fromkeys("launch" if key == "rank" else key for key in keys)))
    groups["rank"] = layout.rank_of(info, groups["launch"]).astype(np.int64)
    order = np.lexsort([groups[key] for key in reversed(keys)])
    return {name: groups[name][order] for name in (*keys, *(name for name in groups if name not in KEYS))}


def _assemble(info: Info, columns: Columns, metadata: Metadata, native: NativeCapture) -> Capture:
    capture = Capture.__new__(Capture)
    capture._info, capture._columns, capture._metadata, capture._native = info, columns, metadata, native
    return capture
