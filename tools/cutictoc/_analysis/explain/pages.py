"""Reads the pages "source" and "raw" as `ncu --csv` prints them."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from cutictoc._base.errors import FormatError
from cutictoc._native import plain_kernel_name

_PEAK = ".avg.pct_of_peak_sustained_elapsed"
#: The metrics of the section SpeedOfLight that say how busy each unit was. A name has the largest of its metrics.
_USAGE = {
    "dram": ["gpu__dram_throughput"],
    "l2": ["lts__throughput"],
    "l1": ["l1tex__data_pipe_lsu_wavefronts", "l1tex__lsuin_requests"],
    "issue": ["sm__issue_active"],
    "arithmetic": [f"sm__pipe_{pipe}_cycles_active" for pipe in ("alu", "fma", "fmaheavy", "fp64", "tensor")],
}
DRAM_READS = "dram__bytes_read.sum"
#: In nanoseconds or bytes. Older releases spell the units of time out.
_UNITS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9, "byte": 1, "Kbyte": 1e3, "Mbyte": 1e6, "Gbyte": 1e9, "Tbyte": 1e12}
#: The columns of the section SourceCounters. Nsight Compute leaves out those of accesses that a kernel does not make.
_COUNTS = {
    "executed": "Instructions Executed",
    "lanes": "Thread Instructions Executed",
    "working_lanes": "Predicated-On Thread Instructions Executed",
    "sectors": "L2 Theoretical Sectors Global",
    "ideal_sectors": "L2 Theoretical Sectors Global Ideal",
    "wavefronts": "L1 Wavefronts Shared",
    "ideal_wavefronts": "L1 Wavefronts Shared Ideal",
}
_STALL = re.compile(r"stall_(\w+)")
#: Digits are grouped by three, so any other number of digits after the last point or comma is a fraction.
_NUMBER = re.compile(r"(\d+(?:[.,'\u2019\s]\d{3})*)(?:[.,](\d+))?")


class Row(NamedTuple):
    text: str  # of the instruction
    counts: dict[str, int]  # by the members of `Counted`
    stalls: dict[str, int]


class Profile(NamedTuple):
    """One launch. All but its name and its rows come from the page "raw"."""

    name: str
    rows: list[Row]
    grid: list[int]
    block: list[int]
    duration_ns: float
    dram_read_bytes: float
    usage: dict[str, float]


def read_pages(text: str) -> list[Profile]:
    """`text` has the page "source" of some launches, and perhaps their page "raw". Other lines are passed over."""
    try:
        records = [each for each in csv.reader(io.StringIO(text, newline="")) if any(map(str.strip, each))]
    except csv.Error as error:
        raise FormatError(f"it is not the CSV of Nsight Compute: {error}") from None
    listings, launches = list(_listings(records)), list(_launches(records))
    if not listings:
        raise FormatError(
            "it has no counters of instructions in the form that ncu writes; ncu collects them with --section "
            "SourceCounters, and prints them with --csv --page source"
        )
    profiles = []
    for name, rows in listings:
        # The pages have one order, but spell template arguments differently.
        plain = plain_kernel_name(name)
        launch = next((each for each in launches if plain_kernel_name(each["Kernel Name"][0]) == plain), {})
        launches = [each for each in launches if each is not launch]
        profiles.append(_profile(name, rows, launch))
    return profiles


def _number(text: str) -> float:
    if text.strip() in ("0", "", "-", "n/a"):
        return 0
    match = _NUMBER.fullmatch(text.strip())
    if match is None:
        raise FormatError(f"{text!r} is not a number")
    return float(re.sub(r"\D", "", match[1]) + "." + (match[2] or "0"))


def _listings(records: list[list[str]]) -> Iterator[tuple[str, list[Row]]]:
    """ncu can print a launch's listing twice. Two launches never have the same samples."""
    latest = None
    for start, (title, header) in enumerate(pairwise(records)):
        if title[:1] == ["Kernel Name"] and title[1:] and {"Address", "Source", _COUNTS["executed"]} <= set(header):
            end, address = start + 2, header.index("Address")
            while end < len(records) and len(records[end]) == len(header) and records[end][address].startswith("0x"):
                end += 1
            if records[start:end] != latest:
                yield title[1], [_row(dict(zip(header, each, strict=True))) for each in records[start + 2 : end]]
            latest = records[start:end]


def _row(cells: dict[str, str]) -> Row:
    counts = {name: int(_number(cells.get(column, ""))) for name, column in _COUNTS.items()}
    # An instruction with several sizes lists each, with its count in brackets.
    counts["access_bytes"] = max(map(int, re.findall(r"(?<![(\d])\d+", cells.get("Access Size", ""))), default=0) // 8
    counted = ((name, cell) for name, cell in cells.items() if cell != "0")
    stalls = {reason[1]: int(_number(cell)) for name, cell in counted if (reason := _STALL.fullmatch(name))}
    return Row(cells["Source"].strip(), counts, {reason: count for reason, count in stalls.items() if count})


def _launches(records: list[list[str]]) -> Iterator[dict[str, tuple[str, str]]]:
    """Yields each launch of the page "raw", with the value and the unit of each metric."""
    for start, header in enumerate(records[:-1]):
        if header[:1] == ["ID"] and "Kernel Name" in header and len(records[start + 1]) == len(header):
            for record in records[start + 2 :]:
                if len(record) != len(header) or not record[0].isdigit():
                    break
                yield dict(zip(header, zip(record, records[start + 1], strict=True), strict=True))


def _profile(name: str, rows: list[Row], launch: dict[str, tuple[str, str]]) -> Profile:
    def shape(column: str) -> list[int]:
        return [int(_number(each)) for each in launch.get(column, ("0, 0, 0", ""))[0].strip("()").split(", ")]

    def amount(metric: str) -> float:
        value, unit = launch.get(metric, ("", "byte"))
        if (scale := _UNITS.get(unit.replace("second", "s"))) is None:
            raise FormatError(f"{metric} has the unknown unit {unit!r}")
        return _number(value) * scale

    found = {
        name: [_number(launch[each + _PEAK][0]) / 100 for each in metrics if each + _PEAK in launch]
        for name, metrics in _USAGE.items()
    }
    usage = {name: round(max(parts), 4) for name, parts in found.items()} if all(found.values()) else {}
    amounts = amount("gpu__time_duration.sum"), amount(DRAM_READS)
    return Profile(name, rows, shape("Grid Size"), shape("Block Size"), *amounts, usage)
