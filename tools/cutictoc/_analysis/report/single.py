"""The report on one process."""

import dataclasses
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from cutictoc._analysis.counted import Counters
from cutictoc._analysis.elapsed import KernelTime
from cutictoc._analysis.findings.finding import Finding
from cutictoc._analysis.findings.roles import Overlap, Wait
from cutictoc._analysis.replay import WhatIf
from cutictoc._base.errors import UsageError
from cutictoc._base.text import listed
from cutictoc._data.capture import (
    Capture,
    Coverage,
    columns_of,
    counters_of,
    coverage_of,
    make_capture,
    statistics_arrays,
    with_columns,
    with_counters,
)
from cutictoc._data.columns import Array
from cutictoc._data.info import ValueName, value_name
from cutictoc._data.names import for_rows
from cutictoc._native import Summary

from . import text
from .examination import MainSite, examine
from .groups import are_kept_only, default_keys, groups_table
from .load_waits import LoadWait, load_waits
from .request import Request


@dataclasses.dataclass(frozen=True, repr=False)
class Report:
    """What `cutictoc.report` gives. It prints as the command does."""

    _capture: Capture  # filtered
    _by: tuple[str, ...] | None
    findings: list[Finding]  # most time at stake first
    waits: list[Wait]
    overlaps: list[Overlap]
    kernel_times: list[KernelTime]
    what_ifs: list[WhatIf]
    counters: list[Counters]
    load_waits: list[LoadWait]
    _unread: list[str]  # why binaries could not be read
    _self_ns: Array | None  # by group; None where nothing nests
    _main_sites: dict[tuple[str, str], MainSite]  # by the kernel's full name, and the region
    _with_gaps: list[str]  # kernels

    @property
    def summary(self) -> Summary:
        return self._capture.summary()

    @cached_property
    def groups(self) -> pa.Table:
        """`Capture.statistics`, with `self_ns`, `samples`, two estimates and, if grouped by value, `value_name`.

        Counts, sums, means and maxima come from the totals if the summary's rows can be grouped by these keys. The
        default key is the region, after the kernel and the label if those tell a region's passes apart.
        """
        groups = groups_table(self._capture, self._keys, self._self_ns)
        if "value" in self._keys:
            groups = groups.add_column(self._keys.index("value") + 1, "value_name", self._value_names(groups))
        return groups

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        info = self._capture.info
        return {
            "samples": len(self._capture),
            "by": list(self._keys),
            "kernels": text.kernels_json(self.summary),
            "kept_only": are_kept_only(self._capture, self._keys),
            "groups": self.groups.to_pylist(),
            "findings": [dataclasses.asdict(each) for each in self.findings],
        } | text.details(self, info)

    def _text(self, top: int = 40, with_summary: bool = True) -> str:
        """The printed report. It shows the `top` groups with the most time."""
        parts = [str(self.summary).rstrip() * with_summary]
        if self._by is not None or (self._self_ns is not None and not np.isnan(self._self_ns).all()):
            parts.append(self._groups_text(top))
        parts += [
            text.kernel_times_text(self.kernel_times, self.summary),
            text.load_waits_text(self.load_waits, self._unread),
            text.counters_text(self.counters),
            text.roles_text(self.waits, self.overlaps),
            text.what_ifs_text(self.what_ifs),
            text.findings_text(self.findings, self.summary, self._with_gaps),
        ]
        return "\n\n".join(filter(None, parts))

    def __repr__(self) -> str:
        return self._text()

    @property
    def _keys(self) -> tuple[str, ...]:
        return default_keys(self.summary) if self._by is None else self._by

    def _value_names(self, groups: pa.Table) -> pa.Array:
        """Where groups join regions, a value has the name that those regions agree on."""
        info = self._capture.info
        values = groups["value"].fill_null(-1).to_numpy()
        names = np.full(len(values), None)
        named = {entry.value for entry in info.value_names}
        for row in np.flatnonzero(np.isin(values, list(named))).tolist():
            regions = [groups["region"][row].as_py()] if "region" in self._keys else info.regions
            given = {value_name(info, region, int(values[row])) for region in regions} - {None}
            names[row] = given.pop() if len(given) == 1 else None
        return pa.array(names, pa.string())

    def _top_groups(self, top: int) -> tuple[list[dict[str, Any]], int]:
        """The groups to print, and how many there are in all."""
        if self._keys == ("region",) and self._self_ns is not None:
            # Unless roles or devices split a region, the summary has its statistics, which saves a sort of all samples.
            rows = self.summary.rows
            if (
                len(rows) == len(self._self_ns) <= top
                and not self._with_gaps
                and all(row.samples == row.estimated_count for row in rows)
            ):
                rows = sorted(rows, key=lambda row: self._capture.info.regions.index(row.region))
                names = {"count", *text.TIMES.values()} - {"self_ns"}
                return [
                    {"region": row.region, "self_ns": own_ns}
                    | {name: getattr(row.duration, name) for name in names}
                    | {name: getattr(row, name) for name in ("samples", "estimated_count", "estimated_total_ns")}
                    for row, own_ns in zip(rows, self._self_ns.tolist(), strict=True)
                ], len(rows)
        return text.top_rows(self.groups, len(self.groups), top), len(self.groups)

    def _groups_text(self, top: int) -> str:
        nests, sites = self._self_ns is not None, self._capture.info.sites
        table = text.groups_text(self._keys, *self._top_groups(top), nests, lambda _: sites, self.summary)
        return table + text.KEPT_ONLY * are_kept_only(self._capture, self._keys)


def analyse(whole: Capture, request: Request) -> Report:
    """Makes the report on the capture of one process."""
    keys, names, _, _, filters = request
    for name in request.regions():
        if name not in whole.info.regions:
            raise UsageError(f"unknown region {name!r}; this capture has {listed(whole.info.regions)}")
    if names:
        whole = _with_names(whole, names)

    shown = whole.filter(**filters)
    found = examine(whole, shown.info, request)
    findings = found.findings
    if filters.get("region") is not None or filters.get("role") is not None:
        regions = {whole.info.regions[index] for index in np.flatnonzero(np.bincount(columns_of(shown).region))}
        findings = [each for each in findings if each.region in regions]
    self_ns = None
    if found.own_ns is not None and len(shown):
        by = default_keys(shown.summary()) if keys is None else keys
        # One filtered copy at a time.
        del shown
        own = with_columns(whole, duration_ns=found.own_ns)
        self_ns = statistics_arrays(own.filter(**filters), by)["sum_ns"]
        shown = whole.filter(**filters)
    if found.with_gaps and (self_ns is not None or any(not row.samples for row in shown.summary().rows)):
        self_ns = _unknown_in_gaps(whole, shown, default_keys(shown.summary()) if keys is None else keys, self_ns)
    findings.sort(key=lambda each: -each.stake_ns)
    lists = findings, found.waits, found.overlaps, found.kernel_times, found.what_ifs, found.counters
    return Report(
        shown, keys, *lists, *load_waits(shown.info, shown.summary()), self_ns, found.main_sites, found.with_gaps
    )


def _unknown_in_gaps(whole: Capture, shown: Capture, keys: Sequence[str], self_ns: Array | None) -> Array | None:
    """The time of an inner pass that was lost would count as the outer region's own, so such groups get NaN."""
    if len(shown) == 0:
        return self_ns
    coverage = coverage_of(whole)
    has_gaps = np.array([coverage[each.id] == Coverage.GAPS for each in shown.info.launches], dtype=np.float64)
    marked = with_columns(shown, duration_ns=for_rows(shown.info, has_gaps, columns_of(shown).launch))
    known_ns = statistics_arrays(shown, keys)["sum_ns"] if self_ns is None else self_ns
    return np.where(statistics_arrays(marked, keys)["max_ns"] > 0, np.nan, known_ns)


def _with_names(capture: Capture, given: Mapping[tuple[str, int], str]) -> Capture:
    for _, value in given:
        if not 0 <= value < 2**32:
            raise UsageError(f"cannot name the value {value}: values have 32 bits and no sign")
    kept = [
        entry
        for entry in capture.info.value_names
        if (entry.region, entry.value) not in given and ("", entry.value) not in given
    ]
    added = [ValueName(region, int(value), name) for (region, value), name in given.items()]
    named = make_capture(dataclasses.replace(capture.info, value_names=kept + added), columns_of(capture))
    return with_counters(named, counters_of(capture))
