"""The report on one process."""

import dataclasses
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cutictoc._analysis.findings import diagnose
from cutictoc._analysis.findings.finding import Finding, region_name
from cutictoc._analysis.findings.roles import Overlap, Roles, Wait
from cutictoc._analysis.kernel import Kernel, kernels
from cutictoc._base.errors import UsageError
from cutictoc._base.progress import progress
from cutictoc._base.text import listed
from cutictoc._data.capture import Capture, columns_of, make_capture, statistics_arrays, with_columns
from cutictoc._data.columns import Array
from cutictoc._data.info import ValueName, value_name
from cutictoc._native import Summary

from . import text
from .groups import groups_table
from .request import Request


class MainSite(NamedTuple):
    """The longest kernel that runs a region, and the region's heaviest site there."""

    kernel: str
    device: int
    site: int
    time_ns: float


@dataclasses.dataclass(frozen=True, repr=False)
class Report:
    """What `cutictoc.report` gives. It prints as the command does."""

    _capture: Capture  # filtered
    _by: tuple[str, ...] | None
    findings: list[Finding]  # most time at stake first
    waits: list[Wait]
    overlaps: list[Overlap]
    _self_ns: Array | None  # by group; None where nothing nests
    _main_sites: dict[str, MainSite]

    @property
    def summary(self) -> Summary:
        return self._capture.summary()

    @cached_property
    def groups(self) -> pa.Table:
        """`Capture.statistics`, with `self_ns`, `samples`, two estimates and, if grouped by value, `value_name`.

        Counts, sums, means and maxima come from the totals if every key is one of region, role, device and rank.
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
            "groups": self.groups.to_pylist(),
            "findings": [dataclasses.asdict(each) for each in self.findings],
        } | text.details(self.waits, self.overlaps, info)

    def _text(self, top: int = 40) -> str:
        """The printed report. It shows the `top` groups with the most time."""
        parts = [str(self.summary).rstrip()]
        if self._by is not None or self._self_ns is not None:
            parts.append(self._groups_text(top))
        parts += [text.roles_text(self.waits, self.overlaps), text.findings_text(self.findings, self.summary)]
        return "\n\n".join(filter(None, parts))

    def __repr__(self) -> str:
        return self._text()

    @property
    def _keys(self) -> tuple[str, ...]:
        return ("region",) if self._by is None else self._by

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
            if len(rows) == len(self._self_ns) <= top and all(row.samples == row.estimated_count for row in rows):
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
        nests = self._self_ns is not None
        return text.groups_text(self._keys, *self._top_groups(top), nests, lambda _: self._capture.info.sites)


def analyse(whole: Capture, request: Request) -> Report:
    """Makes the report on the capture of one process."""
    keys, names, waits, pairs, filters = request
    for name in request.regions():
        if name not in whole.info.regions:
            raise UsageError(f"unknown region {name!r}; this capture has {listed(whole.info.regions)}")
    if names:
        whole = _with_names(whole, names)

    shown = whole.filter(**filters)
    main_sites: dict[str, MainSite] = {}
    findings: list[Finding] = []
    found_waits: list[Wait] = []
    found_overlaps: list[Overlap] = []
    own_ns = None
    with progress("analysing", len(whole), "sample") as advance:
        for kernel in kernels(whole, shown.info.launches):
            roles = Roles(kernel, waits)
            findings += diagnose(kernel, roles)
            found_waits += roles.waits
            found_overlaps += (
                roles.overlaps if pairs is None else filter(None, (roles.overlap(*pair) for pair in pairs))
            )
            _add_main_sites(main_sites, kernel)
            if isinstance(kernel.rows, slice) and kernel.size == len(whole):
                own_ns = kernel.self_ns
            elif kernel.self_ns is not None:
                own_ns = columns_of(whole).duration_ns.copy() if own_ns is None else own_ns
                own_ns[kernel.rows] = kernel.self_ns
            advance(kernel.size)
            del kernel, roles

    if filters.get("region") is not None or filters.get("role") is not None:
        regions = {whole.info.regions[index] for index in np.flatnonzero(np.bincount(columns_of(shown).region))}
        findings = [each for each in findings if each.region in regions]
    self_ns = None
    if own_ns is not None and len(shown):
        # One filtered copy at a time.
        del shown
        own = with_columns(whole, duration_ns=own_ns)
        self_ns = statistics_arrays(own.filter(**filters), ("region",) if keys is None else keys)["sum_ns"]
        shown = whole.filter(**filters)
    findings.sort(key=lambda each: -each.stake_ns)
    return Report(shown, keys, findings, found_waits, found_overlaps, self_ns, main_sites)


def _add_main_sites(main_sites: dict[str, MainSite], kernel: Kernel) -> None:
    for site in sorted(np.flatnonzero(kernel.count).tolist(), key=lambda site: -kernel.site_self_ns[site]):
        region = region_name(kernel, site)
        if kernel.time_ns > (main_sites[region].time_ns if region in main_sites else 0):
            main_sites[region] = MainSite(kernel.name, kernel.device.id, site, kernel.time_ns)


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
    return make_capture(dataclasses.replace(capture.info, value_names=kept + added), columns_of(capture))
