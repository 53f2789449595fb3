"""What plots and pages both decide about launches: which one is typical, and whether others may be missing."""

from collections.abc import Iterable, Mapping, Sequence

from cutictoc._data.capture import Coverage
from cutictoc._data.info import Info, Launch
from cutictoc._native import KernelRow


def length(launch: Launch) -> float:
    return launch.end_ns - launch.start_ns


def median_launch(launches: Sequence[Launch], coverage: Mapping[int, Coverage]) -> Launch:
    """The launch of median length, among those that have no gaps if there are any."""
    chosen = [each for each in launches if coverage[each.id] != Coverage.GAPS] or launches
    return sorted(chosen, key=length)[(len(chosen) - 1) // 2]


def may_lack_launches(info: Info, kernels: Iterable[KernelRow]) -> bool:
    """Whether launches that the capture does not list may lie anywhere between those that it does."""
    return info.sampling.one_launch_in > 1 or any(each.launches_lost for each in kernels)
