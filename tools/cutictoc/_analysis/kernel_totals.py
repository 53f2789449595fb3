"""A kernel as its totals give it, for when its samples have gaps."""

import numpy as np

from cutictoc._data.columns import Array
from cutictoc._data.info import Info, cycles_per_ns
from cutictoc._native import KernelRow, plain_kernel_name


class KernelTotals:
    """One kernel on one device, under all its labels. The members that `Kernel` has too mean the same here.

    Totals know no sites, so each region's passes count for one of its sites. Their time includes the inner regions'.
    """

    def __init__(self, info: Info, row: KernelRow) -> None:
        self.info = info
        self.name = row.name
        self.device = next(device for device in info.devices if device.id == row.device)
        self.on_cpu = row.device < 0
        self.time_ns = row.total_ns
        totals = [each for each in info.totals if (each.device, each.kernel) == (row.device, row.kernel)]
        #: Whether some regions of the device ran under no cursor. Their totals name no kernel.
        self.has_strays = any(each.device == row.device and not each.kernel for each in info.totals)

        function = plain_kernel_name(row.kernel)
        sites = sorted(
            enumerate(info.sites), key=lambda each: (plain_kernel_name(each[1].function) == function, not each[1].bare)
        )
        self.site_of = {site.region: number for number, site in sites}
        self.count, self.site_self_ns = np.zeros((2, len(info.sites)))
        self.warps, self.life_ns = np.zeros((2, len(info.roles)))
        #: The count and the time of each role and region.
        self.passes: dict[tuple[int, int], tuple[float, float]] = {}
        #: The warps that recorded, where `warps` also has those that a draw left out.
        self.recorded_warps = sum(each.warps for each in totals)
        for each in totals:
            drawn = max((total.estimated_count / total.count for total in each.regions if total.count), default=1)
            self.warps[each.role] += each.warps * drawn
            self.life_ns[each.role] += each.estimated_lifetime_ns
            for total in each.regions:
                self.passes[each.role, total.region] = total.estimated_count, total.estimated_total_ns
                if total.region in self.site_of:
                    self.count[self.site_of[total.region]] += total.estimated_count
                    self.site_self_ns[self.site_of[total.region]] += total.estimated_total_ns

    def mean_cycles(self, sites: list[int]) -> Array:
        cycles: Array = self.site_self_ns[sites] / self.count[sites] * cycles_per_ns(self.device)
        return cycles

    def share(self, role: int, region: int) -> float:
        """The region's part of the role's lifetime."""
        life_ns = float(self.life_ns[role])
        return min(self.passes.get((role, region), (0, 0))[1] / life_ns, 1.0) if life_ns > 0 else 0.0
