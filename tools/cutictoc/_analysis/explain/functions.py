"""Finds the machine code of a capture's kernels."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cutictoc._analysis.sass.binary import Cubin, Function
from cutictoc._data.info import Info
from cutictoc._native import short_kernel_names

_ADDRESS = re.compile(r"c\[0x4\]\[(?:(0x\w+)|U?RZ)\]|32@lo\([^)]*\)")


class Code(NamedTuple):
    kernel: str  # as the capture names it
    unit: Cubin
    function: Function


def kernel_code(info: Info, units: Iterable[Cubin]) -> Iterator[Code]:
    """Yields each function that has the probes of one of the capture's kernels, for a GPU of the capture."""
    kernels = {each.kernel for each in info.launches} | {each.kernel for each in info.totals}
    capabilities = {each.compute_capability for each in info.devices}
    for unit in units:
        if not unit.has_sites or not any(map(unit.runs_on, capabilities)):
            continue
        sites, holders = unit.site_table
        # A capture leaves out the signature of a function that has no scope and no template arguments.
        named = {
            operand: next((name for name in (full, short_kernel_names([full])[full]) if name in kernels), None)
            for operand, full in holders.items()
        }
        for function in unit.functions if any(named.values()) else ():
            used = [each for each in _operands(unit.code(function)) if each in sites]
            # A kernel is named after its cursor's function, or else after that of a region.
            naming = [each for each in used if sites[each].kind == "cursor"] or used
            if kernel := next(filter(None, map(named.get, naming)), None):
                yield Code(kernel, unit, function)


def _operands(listing: str) -> Iterator[str]:
    for match in _ADDRESS.finditer(listing):
        yield match[0] if match[0].startswith("32@") else f"c[0x4][{int(match[1] or '0', 16):#x}]"
