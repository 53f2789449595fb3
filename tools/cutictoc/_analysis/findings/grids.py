"""Launches with too few blocks for the chip."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from cutictoc._analysis.kernel import Kernel
from cutictoc._base.text import counted
from cutictoc._data.columns import Array
from cutictoc._data.info import Info, Launch

from .finding import Finding, finding, heaviest_site

_LEAST_UNUSED = 0.25
#: More blocks would not help a launch that is about as short as launching is.
_SHORTEST_NS = 10_000


class SmallGrids:
    def __init__(self, info: Info) -> None:
        self._info = info

    @cached_property
    def _times(self) -> dict[int, Array]:
        """For each device, the starts of its launches in order, and their ends in order."""
        times: dict[int, list[tuple[float, float]]] = {}
        for each in self._info.launches:
            times.setdefault(each.device, []).append((each.start_ns, each.end_ns))
        return {device: np.sort(np.array(spans).T) for device, spans in times.items()}

    def _alone(self, launches: list[Launch]) -> list[Launch]:
        """The launches that no other overlaps, since another may have filled the chip."""
        starts, ends = self._times[launches[0].device]
        begun = np.searchsorted(starts, [each.end_ns for each in launches])
        ended = np.searchsorted(ends, [each.start_ns for each in launches], side="right")
        return [each for each, count in zip(launches, (begun - ended).tolist(), strict=True) if count == 1]

    def find(self, kernel: Kernel) -> Iterator[Finding]:
        sms = kernel.device.sm_count
        long = (each for each in kernel.launches if each.end_ns - each.start_ns >= _SHORTEST_NS)
        small = [each for each in long if 0 < math.prod(each.grid) <= sms / 2]
        if not small or not (small := self._alone(small)):
            return
        unused_ns = [(each.end_ns - each.start_ns) * (1 - math.prod(each.grid) / sms) for each in small]
        if sum(unused_ns) >= _LEAST_UNUSED * kernel.time_ns:
            worst = small[int(np.argmax(unused_ns))]
            blocks = math.prod(worst.grid)
            text = (
                f"A grid of {counted(blocks, 'block')} leaves at least {sms - blocks} of {sms} SMs with no work. "
                "Divide the work among more blocks, or run other kernels beside this one."
            )
            figures = dict(block_count=blocks, sm_count=sms, launch=worst.id)
            yield finding(kernel, "small_grid", heaviest_site(kernel), sum(unused_ns) / kernel.time_ns, text, **figures)
