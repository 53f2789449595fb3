"""Times in which every SM stood still at once, as they do while another process has its turn on the GPU."""

import math
from collections.abc import Iterator

import numpy as np

from cutictoc._analysis.kernel import Kernel
from cutictoc._data.capture import Coverage
from cutictoc._data.columns import Array
from cutictoc._native import time_text

from .finding import LEAST_SHARE, Finding, finding, region_name

#: A process's turn lasts about 2.4 ms on Hopper.
_SHORTEST_NS = 500e3
_LEAST_SMS = 0.9  # of those that the kernel used


def find(kernel: Kernel) -> Iterator[Finding]:
    if kernel.on_cpu or kernel.is_timer or kernel.duration_ns.max() < _SHORTEST_NS:
        return
    long = np.flatnonzero(kernel.duration_ns >= _SHORTEST_NS)
    usual = np.zeros(len(kernel.count))
    for site in np.unique(kernel.site[long]).tolist():
        usual[site] = np.median(kernel.duration_ns[kernel.site == site])
    usual_ns = usual[kernel.site[long]]
    pauses = list(_pauses(kernel, long[kernel.duration_ns[long] - usual_ns >= np.maximum(usual_ns, _SHORTEST_NS)]))
    if len(pauses) < 2:
        return
    rows = np.concatenate(pauses)
    iterations = kernel.column("iteration", rows)
    # One iteration that is slow in every launch is the kernel's own doing.
    if iterations.min() == iterations.max() and kernel.column("iteration").max() > 0:
        return
    lengths = [np.median(kernel.duration_ns[each] - usual[kernel.site[each]]) for each in pauses]
    if sum(lengths) < LEAST_SHARE * kernel.time_ns:
        return
    site = int(np.bincount(kernel.site[rows]).argmax())
    own = kernel.site == site
    mean_ns = kernel.duration_ns[own].mean()
    own[rows] = False
    pause_ns, usual_mean_ns = float(np.median(lengths)), kernel.duration_ns[own].mean()
    text = (
        f"Every SM stood still at once {len(pauses):,} times, for {time_text(pause_ns)} each, as when another process "
        f"shares the GPU in time slices; nvidia-smi lists the processes. {region_name(kernel, site)!r} has a mean of "
        f"{time_text(mean_ns)}, and of {time_text(usual_mean_ns)} without those passes."
    )
    figures = dict(count=len(pauses), pause_ns=pause_ns, mean_ns=mean_ns, usual_ns=usual_mean_ns)
    figures["launch"] = kernel.column("launch", pauses[int(np.argmax(lengths))])[0]
    yield finding(kernel, "time_slices", site, sum(lengths) / kernel.time_ns, text, **figures)


def _pauses(kernel: Kernel, stalled: Array) -> Iterator[Array]:
    """Groups the stalled passes that overlap. Yields the groups that hold nearly every SM, while no pass ends."""
    sms = len(np.unique(kernel.blocks.sm))
    if (kernel.coverage == Coverage.GAPS).any():
        sms = min(kernel.device.sm_count, math.prod(kernel.launches[0].grid) or kernel.device.sm_count)
    if len(stalled) == 0 or sms < 2:
        return
    stalled = stalled[np.argsort(kernel.column("start_ns", stalled))]
    start = kernel.column("start_ns", stalled)
    end = start + kernel.duration_ns[stalled]
    every_end = np.sort(kernel.column("start_ns") + kernel.duration_ns)
    for group in np.split(np.arange(len(stalled)), np.flatnonzero(start[1:] > np.maximum.accumulate(end)[:-1]) + 1):
        first, last = start[group].max(), end[group].min()
        margin = (last - first) / 4
        silent = np.ptp(np.searchsorted(every_end, [first + margin, last - margin])) == 0
        held = len(np.unique(kernel.column("sm", stalled[group])))
        if last - first >= _SHORTEST_NS and silent and held >= _LEAST_SMS * sms:
            yield stalled[group]
