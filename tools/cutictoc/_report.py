"""From a capture to an answer: its summary, a table grouped at will, and what is slow."""

import dataclasses
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from ._capture import Capture, StrPath
from ._columns import KEYS, Array
from ._errors import UsageError
from ._findings import diagnose
from ._findings.finding import Finding
from ._findings.roles import Overlap, Roles, Wait
from ._info import CPU_DEVICE, ValueName
from ._kernel import kernels
from ._load import load
from ._progress import progress
from ._select import Choice
from ._table import table
from ._text import counted, duration, listed, one_line

#: A value, or a region and a value, to its name.
Names = Mapping[int | tuple[str, int], str]

_TIMES = {"total": "sum_ns", "self": "self_ns", "mean": "mean_ns", "p50": "p50_ns", "p99": "p99_ns", "max": "max_ns"}
_MOST_FINDINGS = 8


@dataclasses.dataclass(frozen=True, repr=False)
class Report:
    """What `cutictoc.report` gives. It prints as the command does."""

    capture: Capture  # filtered
    by: tuple[str, ...] | None
    findings: list[Finding]  # most time at stake first
    waits: list[Wait]
    overlaps: list[Overlap]
    _self_ns: Array | None  # by group; None where nothing nests

    @cached_property
    def groups(self) -> pa.Table:
        """`Capture.statistics`, with `self_ns` and, if grouped by value, `value_name`."""
        groups = self.capture.statistics(self._keys)
        groups = groups.append_column("self_ns", groups["sum_ns"] if self._self_ns is None else [self._self_ns])
        if "value" in self._keys:
            groups = groups.add_column(self._keys.index("value") + 1, "value_name", self._value_names(groups))
        return groups

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        info = self.capture.info
        return {
            "samples": len(self.capture),
            "by": list(self._keys),
            "groups": self.groups.to_pylist(),
            "findings": [dataclasses.asdict(each) for each in self.findings],
            "waits": [dataclasses.asdict(each) for each in self.waits],
            "overlaps": [dataclasses.asdict(each) | {"of_shorter": each.of_shorter} for each in self.overlaps],
            "devices": [dataclasses.asdict(each) for each in info.devices],
            "sampling": dataclasses.asdict(info.sampling),
            "running": [dataclasses.asdict(each) for each in info.running],
            "notes": [dataclasses.asdict(each) for each in info.notes],
        }

    def to_text(self, top: int = 40) -> str:
        """Of more than `top` groups, it shows those with the most time."""
        parts = [str(self.capture.summary()).rstrip()]
        if len(self.capture):
            if self.by is not None or self._self_ns is not None:
                parts.append(self._groups_text(top))
            parts += [self._roles_text(), self._findings_text()]
        return "\n\n".join(filter(None, parts))

    def __repr__(self) -> str:
        return self.to_text()

    @property
    def _keys(self) -> tuple[str, ...]:
        return ("region",) if self.by is None else self.by

    def _value_names(self, groups: pa.Table) -> pa.Array:
        """Where groups join regions, a value has the name that those regions agree on."""
        info = self.capture.info
        values = groups["value"].fill_null(-1).to_numpy()
        names = np.full(len(values), None)
        named = {entry.value for entry in info.value_names}
        for row in np.flatnonzero(np.isin(values, list(named))).tolist():
            regions = [groups["region"][row].as_py()] if "region" in self._keys else info.regions
            given = {info.value_name(region, int(values[row])) for region in regions} - {None}
            names[row] = given.pop() if len(given) == 1 else None
        return pa.array(names, pa.string())

    def _key_text(self, key: str, row: dict[str, Any]) -> str:
        if row[key] is None or row[key] == "":
            return "unknown" if key == "iteration" else "-"
        if key == "site":
            site = self.capture.info.sites[row[key]]
            return f"{site.file}:{site.line}"
        if key == "value" and row["value_name"] is not None:
            return f"{row[key]} ({row['value_name']})"
        return "cpu" if key == "device" and row[key] == CPU_DEVICE else str(row[key])

    def _top_groups(self, top: int) -> tuple[list[dict[str, Any]], int]:
        """The groups to print, and how many there are in all."""
        if self._keys == ("region",) and self._self_ns is not None:
            # Unless roles or devices split a region, the summary has its statistics, which saves a sort of all samples.
            rows = self.capture.summary().rows
            if len(rows) == len(self._self_ns) <= top:
                rows = sorted(rows, key=lambda row: self.capture.info.regions.index(row.region))
                names = {"count", *_TIMES.values()} - {"self_ns"}
                return [
                    {"region": row.region, "self_ns": own_ns} | {name: getattr(row.duration, name) for name in names}
                    for row, own_ns in zip(rows, self._self_ns.tolist(), strict=True)
                ], len(rows)
        groups = self.groups
        if len(groups) > top:
            groups = groups.take(np.argsort(-groups["sum_ns"].to_numpy(), kind="stable")[:top])
        return groups.to_pylist(), len(self.groups)

    def _groups_text(self, top: int) -> str:
        groups, count = self._top_groups(top)
        rest = ""
        if count > top:
            rest = f"\nThese are the {top:,} of {count:,} groups with the most time; --top shows more."
        times = {title: name for title, name in _TIMES.items() if name != "self_ns" or self._self_ns is not None}
        rows = [
            [
                *(self._key_text(key, row) for key in self._keys),
                f"{row['count']:,}",
                *(duration(row[name]) for name in times.values()),
            ]
            for row in groups
        ]
        return table([*self._keys, "count", *times], rows, "<" * len(self._keys) + ">" * (1 + len(times))) + rest

    def _roles_text(self) -> str:
        waits = [
            [
                each.kernel,
                each.role or "-",
                each.region,
                f"{each.share:.0%}",
                f"{each.on_region} ({each.on_role or '-'})",
            ]
            for each in self.waits
        ]
        overlaps = [
            [
                *(each.kernel, each.first, f"{each.first_share:.0%}", each.second, f"{each.second_share:.0%}"),
                *(f"{each.both_share:.0%}", f"{each.of_shorter:.0%}"),
            ]
            for each in self.overlaps
        ]
        tables = (
            (["kernel", "role", "waits in", "of its life", "on"], waits, "<<<><"),
            (["kernel", "region", "open", "beside", "open", "both", "overlap"], overlaps, "<<><>>>"),
        )
        return "\n\n".join(table(header, rows, align) for header, rows, align in tables if rows)

    def _findings_text(self) -> str:
        if not self.findings:
            return "No findings."
        lines = ["Findings, by the time at stake:"]
        for rank, each in enumerate(self.findings[:_MOST_FINDINGS], 1):
            of = f" of {each.kernel}" if each.kernel else ""
            source = f", at {each.file}:{each.line}" if each.file else ""
            lines.append(one_line(f"{rank}. {each.code}: {duration(each.stake_ns)}, {each.share:.0%}{of}{source}"))
            lines += textwrap.wrap(one_line(each.text), 100, initial_indent="   ", subsequent_indent="   ")
        if len(self.findings) > _MOST_FINDINGS:
            lines.append(f"--json has {counted(len(self.findings) - _MOST_FINDINGS, 'smaller one')} too.")
        return "\n".join(lines)


def report(
    capture: Capture | StrPath,
    by: str | Iterable[str] | None = None,
    *,
    names: Names | None = None,
    waits: Iterable[str] = (),
    overlaps: Iterable[Sequence[str]] = (),
    **filters: Choice | None,
) -> Report:
    """Summarises a capture, or the file of one, and says what is slow in it.

    `by` and `filters` are those of `Capture.statistics` and `Capture.filter`. Self time and findings need all that a
    launch did, so they are worked out before any filter but `launch` and `device`. `names` adds names of values,
    `waits` marks regions as waiting whatever they are called, and `overlaps` lists pairs of regions to compare.
    """
    whole = capture if isinstance(capture, Capture) else load(capture)
    keys = None if by is None else tuple(dict.fromkeys([by] if isinstance(by, str) else by))
    waits = [waits] if isinstance(waits, str) else list(waits)
    pairs = [(first, second) for first, second in overlaps]
    _require_known("column", keys or (), KEYS, "samples can be grouped by")
    _require_known("region", [*waits, *(name for pair in pairs for name in pair)], whole.info.regions)
    if names:
        whole = _with_names(whole, names)

    shown = whole.filter(**filters)
    findings: list[Finding] = []
    found_waits: list[Wait] = []
    found_overlaps: list[Overlap] = []
    own_ns = None
    with progress("analysing", len(whole), "sample") as advance:
        for kernel in kernels(whole, shown.info.launches):
            roles = Roles(kernel, waits)
            findings += diagnose(kernel, roles)
            found_waits += roles.waits
            found_overlaps += filter(None, (roles.overlap(*pair) for pair in pairs)) if pairs else roles.overlaps
            if isinstance(kernel.rows, slice) and kernel.size == len(whole):
                own_ns = kernel.self_ns
            elif kernel.self_ns is not None:
                own_ns = whole.columns.duration_ns.copy() if own_ns is None else own_ns
                own_ns[kernel.rows] = kernel.self_ns
            advance(kernel.size)
            del kernel, roles

    if filters.get("region") is not None or filters.get("role") is not None:
        regions = {whole.info.regions[index] for index in np.flatnonzero(np.bincount(shown.columns.region))}
        findings = [each for each in findings if each.region in regions]
    self_ns = None
    if own_ns is not None:
        # One filtered copy at a time.
        del shown
        own = whole._with_columns(duration_ns=own_ns)
        self_ns = own.filter(**filters).statistics_arrays(("region",) if keys is None else keys)["sum_ns"]
        shown = whole.filter(**filters)
    findings.sort(key=lambda each: -each.stake_ns)
    return Report(shown, keys, findings, found_waits, found_overlaps, self_ns)


def _require_known(what: str, asked: Iterable[str], known: Sequence[str], have: str = "this capture has") -> None:
    for name in asked:
        if name not in known:
            raise UsageError(f"unknown {what} {name!r}; {have} {listed(known)}")


def _with_names(capture: Capture, names: Names) -> Capture:
    given = {key if isinstance(key, tuple) else ("", key): name for key, name in names.items()}
    _require_known("region", (region for region, _ in given if region), capture.info.regions)
    for _, value in given:
        if not 0 <= value < 2**32:
            raise UsageError(f"cannot name the value {value}: values have 32 bits and no sign")
    kept = [
        entry
        for entry in capture.info.value_names
        if (entry.region, entry.value) not in given and ("", entry.value) not in given
    ]
    added = [ValueName(region, int(value), name) for (region, value), name in given.items()]
    return Capture(dataclasses.replace(capture.info, value_names=kept + added), capture.columns)
