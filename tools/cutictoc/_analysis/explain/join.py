"""Gives each of a profile's instructions its region and its line, and leaves out those of the probes."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from cutictoc._analysis.sass.flow import Flow
from cutictoc._analysis.sass.instruction import Instruction
from cutictoc._analysis.sass.lines import Frame, frames_by_address, line_in
from cutictoc._analysis.sass.probes import Probes
from cutictoc._analysis.sass.sites import Site
from cutictoc._base.graphs import closure
from cutictoc._data.counters import Counted, KernelCounters
from cutictoc._native import plain_kernel_name

from .functions import Code
from .pages import Profile, Row

#: What nvdisasm and ncu print differently: labels against addresses, and symbols against their values.
_LINKED = re.compile(r"`\(|@lo|@hi|@srel")
_DETAIL = re.compile(r"\.reuse|\s")
_CALLEE = re.compile(r"`\((.*)\)")
_HEADER = re.compile(r"cutictoc/detail/|cutictoc\.cuh$")
_GLOBAL = ("global load", "global store", "atomic", "local access")
#: Beside accesses of shared memory, these give their results late.
_SLOW = ("S2R", "S2UR", "LDC", "MUFU", "F2F", "F2I", "I2F", "FRND", "POPC", "FLO", "BREV")
#: A warp stalls for these reasons only after the instruction that causes the stall. Each has the test of a cause.
_LATE_STALLS: dict[str, Callable[[Instruction], bool]] = {
    "long_sb": lambda each: each.kind in _GLOBAL or each.opcode == "SYNCS",
    "short_sb": lambda each: each.kind in ("shared load", "shared store", "shuffle", "atomic") or each.opcode in _SLOW,
    "barrier": lambda each: each.kind == "barrier",
    "drain": lambda each: each.kind in _GLOBAL[1:],
}


def is_of(profile: Profile, code: Code) -> bool:
    """Whether the profile has the function's name. Users may have printed it with demangled names."""
    function = code.function
    return profile.name == function.symbol or (
        profile.name.endswith(")") and plain_kernel_name(profile.name) == plain_kernel_name(function.name)
    )


def join(profile: Profile, code: Code) -> KernelCounters | None:
    """Returns None if the profile is of other instructions."""
    listing = code.unit.code(code.function)
    flow = Flow.of(listing)
    if len(profile.rows) < len(flow.code) or not all(map(_is_same, flow.code, profile.rows)):
        return None
    rows = profile.rows[: len(flow.code)]
    probes = Probes(flow, code.unit.sites)
    regions = _regions(flow, probes, rows)
    frames, files = frames_by_address(listing), {site.file for site in probes.sites}
    own = _of_probes(flow, probes, frames)
    stalls = _stalls_at_causes(flow, own, rows)

    instructions = []
    for index, (each, row) in enumerate(zip(flow.code, rows, strict=True)):
        if row.counts["executed"] and index not in own:
            site = regions.get(index, Site("", "region", "", 0))
            file, line = line_in(frames.get(each.address, ()), files)
            place = (file, line) if line else (site.file, site.line)
            known = (each.address, each.text, each.kind, site.name, *place)
            instructions.append(Counted(*known, **row.counts, stalls=dict(stalls[index].most_common())))  # type: ignore[arg-type]
    launch = profile.grid, profile.block, profile.duration_ns, profile.dram_read_bytes, profile.usage
    return KernelCounters(code.kernel, code.unit.arch, *launch, instructions)


def _is_same(instruction: Instruction, row: Row) -> bool:
    if _LINKED.search(instruction.text):
        return instruction.opcode in row.text
    return _DETAIL.sub("", instruction.text) == _DETAIL.sub("", row.text)


def _of_probes(flow: Flow, probes: Probes, frames: dict[int, Sequence[Frame]]) -> set[int]:
    """Adds the branches over the probes and the ends of ties, and with -lineinfo the rest of the headers' code."""

    def is_own(index: int, each: Instruction) -> bool:
        if each.opcode == "PMTRIG" or index in probes.gates:
            return True
        from_header = any(_HEADER.search(file) for file, _ in frames.get(each.address, ()))
        return from_header and each.kind in ("integer", "move", "control")

    return probes.own | {index for index, each in enumerate(flow.code) if is_own(index, each)}


def _regions(flow: Flow, probes: Probes, rows: list[Row]) -> dict[int, Site]:
    """Each instruction's innermost region, or else its token. A called function has that of its busiest call."""
    found: dict[int, Site] = {}
    for span in sorted(probes.spans, key=lambda each: (each.site.kind != "region", len(each.inside))):
        found = dict.fromkeys(span.inside, span.site) | found
    calls = [index for index, each in enumerate(flow.code) if each.kind == "call" and rows[index].counts["executed"]]
    for call in sorted(calls, key=lambda index: -rows[index].counts["executed"]):
        callee = _CALLEE.search(flow.code[call].text)
        if call in found and callee and callee[1] in flow.labels:
            body = closure([flow.labels[callee[1]]], flow.next.__getitem__)
            found = dict.fromkeys(body, found[call]) | found
    return found


def _stalls_at_causes(flow: Flow, own: set[int], rows: list[Row]) -> list[Counter[str]]:
    """A stall is sampled at the instruction that cannot start, which may lie in a probe or in a later region."""

    def earlier(start: int) -> Iterator[int]:
        """The instructions that ran before `start`, the nearest first."""
        # A warp that has exited is sampled at the instruction after its EXIT.
        queue = list(flow.previous[start] if rows[start].counts["executed"] else [max(start - 1, 0)])
        seen = set(queue)
        for index in queue:
            if rows[index].counts["executed"]:
                yield index
                queue += [each for each in flow.previous[index] if each not in seen]
                seen.update(flow.previous[index])

    def cause(index: int, reason: str) -> int:
        """The instruction whose result is awaited, or else the nearest of the user's that can cause such a stall."""
        needed, nearest = set(flow.code[index].reads), None
        for before in earlier(index):
            each = flow.code[before]
            if rows[before].counts["working_lanes"] and _LATE_STALLS[reason](each):
                if not needed.isdisjoint(each.writes):
                    return before
                if nearest is None and before not in own:
                    nearest = before
            needed -= set() if each.guard else set(each.writes)
            if nearest is not None and not needed:
                break
        return index if nearest is None else nearest

    moved: list[Counter[str]] = [Counter() for _ in rows]
    for index, row in enumerate(rows):
        for reason, count in row.stalls.items():
            moved[cause(index, reason) if reason in _LATE_STALLS else index][reason] += count
    return moved
