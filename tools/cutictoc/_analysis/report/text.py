"""The parts of a report, as text and as JSON."""

import textwrap
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from cutictoc._analysis.counted import Counters, counter_cells
from cutictoc._analysis.elapsed import KernelTime
from cutictoc._analysis.findings.finding import Finding
from cutictoc._analysis.findings.roles import Overlap, Wait
from cutictoc._analysis.replay import WhatIf
from cutictoc._base.table import table
from cutictoc._base.text import counted, listed, members, one_line, qualified
from cutictoc._data.columns import Array
from cutictoc._data.info import CPU_DEVICE, Info, Site
from cutictoc._native import Summary, time_text

from .load_waits import LoadWait

Row = dict[str, Any]

TIMES = {"total": "sum_ns", "self": "self_ns", "mean": "mean_ns", "p50": "p50_ns", "p99": "p99_ns", "max": "max_ns"}
KEPT_ONLY = "\nThese groups cover only the kept samples, since the totals cannot be divided so."
_MOST_FINDINGS = 8
_MOST_LINES = 24
_UNITS = {"dram": "DRAM", "l2": "L2", "l1": "L1"}


class _Details(Protocol):
    @property
    def waits(self) -> list[Wait]: ...
    @property
    def overlaps(self) -> list[Overlap]: ...
    @property
    def kernel_times(self) -> list[KernelTime]: ...
    @property
    def what_ifs(self) -> list[WhatIf]: ...
    @property
    def counters(self) -> list[Counters]: ...
    @property
    def load_waits(self) -> list[LoadWait]: ...


def details(found: _Details, info: Info) -> dict[str, Any]:
    return {
        "waits": [asdict(each) for each in found.waits],
        "overlaps": [asdict(each) | {"of_shorter": each.of_shorter} for each in found.overlaps],
        "kernel_times": [asdict(each) for each in found.kernel_times],
        "what_ifs": [asdict(each) for each in found.what_ifs],
        "counters": [asdict(each) for each in found.counters],
        "load_waits": [asdict(each) for each in found.load_waits],
        "devices": [asdict(each) for each in info.devices],
        "sampling": asdict(info.sampling),
        "running": [asdict(each) for each in info.running],
        "notes": [asdict(each) for each in info.notes],
    }


def kernels_json(summary: Summary) -> list[Row]:
    return [members(each) | {"no_region": [members(rest) for rest in each.no_region]} for each in summary.kernels]


def heaviest(groups: pa.Table, count: int) -> Array:
    """The indices of the `count` groups with the most time."""
    return np.argsort(-groups["estimated_total_ns"].to_numpy(), kind="stable")[:count]


def top_rows(groups: pa.Table, count: int, top: int) -> list[Row]:
    """The rows to print. There are `count` groups in all, of which `groups` holds at least the `top` heaviest."""
    if count > top:
        groups = groups.take(heaviest(groups, top))
    rows: list[Row] = groups.to_pylist()
    return rows


def _key_text(key: str, row: Row, sites: list[Site], kernels: dict[str, str]) -> str:
    if row[key] is None or row[key] == "":
        return "unknown" if key == "iteration" else "-"
    if key == "kernel":
        return kernels.get(row[key], str(row[key]))
    if key == "site":
        return f"{sites[row[key]].file}:{sites[row[key]].line}"
    if key == "value" and row["value_name"] is not None:
        return f"{row[key]} ({row['value_name']})"
    return "cpu" if key == "device" and row[key] == CPU_DEVICE else str(row[key])


def groups_text(
    keys: Sequence[str],
    groups: list[Row],
    count: int,
    nests: bool,
    sites: Callable[[Row], list[Site]],
    summary: Summary,
) -> str:
    if not groups:
        return ""
    estimated = any(row["estimated_count"] != row["count"] for row in groups)
    partial = any(row["samples"] < row["count"] for row in groups)
    kernels = {each.kernel: each.name for each in summary.kernels}
    times = {title: name for title, name in TIMES.items() if name != "self_ns" or nests}
    counts = {"samples": "samples"} if estimated or partial else {}
    counts |= {"count": "estimated_count"}
    rows = [
        [
            *(_key_text(key, row, sites(row), kernels) for key in keys),
            *(f"{row[name]:,.0f}" for name in counts.values()),
            *(_time_cell(row, name) for name in times.values()),
        ]
        for row in groups
    ]
    titles = [
        f"est. {each}" if estimated and each in ("count", "total", "self") else each for each in [*counts, *times]
    ]
    lines = [table([*keys, *titles], rows, "<" * len(keys) + ">" * len(titles))]
    if count > len(groups):
        lines.append(f"These are the {len(groups):,} of {count:,} groups with the most time; --top shows more.")
    return "\n".join(lines)


def _time_cell(row: Row, name: str) -> str:
    if row[name] is None:
        return "-"
    is_sum = name in ("sum_ns", "self_ns") and row["sum_ns"]
    return time_text(row[name] * (row["estimated_total_ns"] / row["sum_ns"] if is_sum else 1))


def roles_text(waits: list[Wait], overlaps: list[Overlap]) -> str:
    wait_rows = [
        [each.kernel, each.role or "-", each.region, f"{each.share:.0%}", f"{each.on_region} ({each.on_role or '-'})"]
        for each in waits
    ]
    overlap_rows = [
        [
            *(each.kernel, each.first, f"{each.first_share:.0%}", each.second, f"{each.second_share:.0%}"),
            *(f"{each.both_share:.0%}", f"{each.of_shorter:.0%}"),
        ]
        for each in overlaps
    ]
    tables = (
        (["kernel", "role", "waits in", "of its life", "on"], wait_rows, "<<<><"),
        (["kernel", "region", "open", "beside", "open", "both", "overlap"], overlap_rows, "<<><>>>"),
    )
    return "\n\n".join(filter(None, (_short_table(*each) for each in tables)))


def _short_table(header: list[str], rows: list[list[str]], align: str) -> str:
    more = "\n--json has the other rows." * (len(rows) > _MOST_LINES)
    return table(header, rows[:_MOST_LINES], align) + more if rows else ""


def kernel_times_text(times: list[KernelTime], summary: Summary) -> str:
    """Leaves out the kernels of one region, about which the table would say nothing."""
    regions = Counter(each.kernel for each in times)
    names = [name for each in summary.kernels for name in (qualified(each.name, each.label), each.name)]
    place = {name: number for number, name in enumerate(dict.fromkeys(names))}
    rows = [
        [each.kernel, each.region, f"{each.share:.0%}", f"{each.exposed:.0%}"]
        for each in sorted(times, key=lambda each: place.get(each.kernel, len(place)))
        if regions[each.kernel] > 1
    ]
    return _short_table(["kernel", "region", "of the kernel's time", "with no other work on the SM"], rows, "<<>>")


def counters_text(counters: list[Counters]) -> str:
    parts = []
    for each in (each for each in counters if each.regions):
        launch = f", from a launch of {time_text(each.duration_ns)}" if each.duration_ns else ""
        lines = [one_line(f"Counters of {each.kernel}{launch}:")]
        if busy := [f"{_UNITS.get(unit, unit)} {part:.0%}" for unit, part in each.usage.items()]:
            lines.append(one_line(f"busy: {', '.join(busy)}"))
        rows = [[found.region or "(no region)", *counter_cells(found).values()] for found in each.regions]
        lines += _short_table(["region", *counter_cells(each.regions[0])], rows, "<>>>>><").split("\n")
        parts.append("\n  ".join(lines))
    return "\n\n".join(parts)


def what_ifs_text(what_ifs: list[WhatIf]) -> str:
    rows = [[each.kernel, each.region, f"{each.critical:.0%}", f"{each.saved_at_most:.0%}"] for each in what_ifs]
    return _short_table(["kernel", "region", "of the critical path", "saved at most, if halved"], rows, "<<>>")


def load_waits_text(waits: list[LoadWait], unread: list[str]) -> str:
    lines = [*map(str, waits[:_MOST_LINES]), *(f"Waits were not traced to their loads: {why}." for why in unread[:1])]
    return "\n".join(map(one_line, lines))


def findings_text(findings: list[Finding], summary: Summary, with_gaps: Sequence[str]) -> str:
    """The findings, and what they rest on if that is not every pass. Returns nothing if nothing was recorded."""
    rows = summary.rows
    if not any(row.samples for row in rows) and not findings:
        return "There are no samples, and so no findings; the figures come from totals." if rows else ""
    basis = [line for remark in gaps_remarks(with_gaps) for line in textwrap.wrap(one_line(remark), 110)]
    return "\n".join([_findings_list(findings), *basis])


def gaps_remarks(with_gaps: Sequence[str]) -> list[str]:
    """What the findings rest on, if the kernels `with_gaps` are any."""
    remark = (
        f"Samples of {listed(with_gaps, 4)} are missing, so a fault there shows only if the totals or the whole "
        "launches prove it."
    )
    return [remark] if with_gaps else []


def finding_text(finding: Finding) -> str:
    return finding.text + (f" Mending this should save {finding.gain} of the kernel's time." if finding.gain else "")


def _findings_list(findings: list[Finding]) -> str:
    if not findings:
        return "No findings."
    lines = ["Findings, by the time at stake:"]
    for number, each in enumerate(findings[:_MOST_FINDINGS], 1):
        of = f" of {each.kernel}" if each.kernel else ""
        of += "" if each.rank is None else f" on rank {each.rank}"
        source = f", at {each.file}:{each.line}" if each.file else ""
        lines.append(one_line(f"{number}. {each.code}: {time_text(each.stake_ns)}, {each.share:.0%}{of}{source}"))
        lines += textwrap.wrap(one_line(finding_text(each)), 100, initial_indent="   ", subsequent_indent="   ")
    if len(findings) > _MOST_FINDINGS:
        lines.append(f"--json has {counted(len(findings) - _MOST_FINDINGS, 'smaller one')} too.")
    return "\n".join(lines)
