"""Finds the regions that wait for a load which was issued before they began.

A warp does not stop at a load, but at the first instruction that needs the loaded value.
"""

from collections.abc import Iterator
from typing import NamedTuple

from .flow import Flow
from .lines import frames_by_address, line_in
from .probes import Probes
from .sites import Site

#: A load that is followed by more work than this, or by a barrier, is a prefetch, and has likely landed by its use.
_MOST_WORK = 64


class EarlyLoad(NamedTuple):
    waiter: Site
    #: The region that holds the load, or None.
    issuer: Site | None
    #: The load's line in the waiter's file, which is zero if the binary was built without -lineinfo.
    line: int


def early_loads(listing: str, sites: dict[str, Site]) -> set[EarlyLoad]:
    """`listing` is that of one function."""
    probes = Probes(Flow.of(listing), sites)
    flow = probes.usual
    spans = sorted((each for each in probes.spans if each.site.kind == "region"), key=lambda each: len(each.inside))
    frames = frames_by_address(listing)
    found = set()
    for load, instruction in enumerate(flow.code):
        if instruction.kind != "global load" or load in probes.own:
            continue
        issuer = next((each.site for each in spans if load in each.inside), None)
        for use in _first_uses(flow, load, probes.own):
            waiter = next((each for each in spans if use in each.inside), None)
            if waiter and load not in waiter.inside and waiter.site != issuer:
                _, line = line_in(frames.get(instruction.address, ()), [waiter.site.file])
                found.add(EarlyLoad(waiter.site, issuer, line))
    return found


def _first_uses(flow: Flow, load: int, own: set[int]) -> Iterator[int]:
    loaded = set(flow.code[load].writes)
    work_before = dict.fromkeys(flow.next[load], 0)
    queue = list(work_before)
    for index in queue:
        each = flow.code[index]
        work = work_before[index] + (index not in own and each.kind not in ("move", "control"))
        if loaded.intersection(each.reads):
            yield index
        elif work <= _MOST_WORK and each.kind != "barrier" and (each.guard or not loaded <= set(each.writes)):
            fresh = [after for after in flow.next[index] if after not in work_before]
            work_before |= dict.fromkeys(fresh, work)
            queue += fresh
