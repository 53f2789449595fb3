"""Reasons to doubt the figures: a costly probe, and time that no region covers."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from cutictoc._analysis.kernel import Kernel
from cutictoc._analysis.kernel_totals import KernelTotals
from cutictoc._base.text import qualified
from cutictoc._data.info import Info, cycles_per_ns
from cutictoc._native import KernelRow, time_text

from .finding import LEAST_SHARE, Finding, finding, heaviest_site, region_name

_SHORT = 4  # times the cost of its probe
LEAST_UNCOVERED = 0.25
_LARGE_EFFECT = 0.2
#: Allowed each warp for taking and leaving its cursor.
CURSOR_NS = 500


def find(kernel: Kernel) -> Iterator[Finding]:
    if not kernel.is_timer and kernel.life_ns.sum() > 0:
        yield from too_short(kernel)
        yield from _time_in_no_region(kernel)


def _probe_cycles(kernel: Kernel | KernelTotals, site: int) -> float:
    device, own = kernel.device, kernel.info.sites[site]
    if own.batched:  # Little more than its readings of the clock.
        return device.empty_region_cycles
    cost = device.bare_probe_cycles if own.bare else device.probe_cycles
    return max(cost, device.empty_region_cycles)


def _cycle_ns(kernel: Kernel | KernelTotals) -> float:
    return 1 / cycles_per_ns(kernel.device)


def probe_effect(info: Info, row: KernelRow, *, show_label: bool) -> Iterator[Finding]:
    effect = row.probe_effect
    if effect is None or effect < _LARGE_EFFECT:
        return
    totals = KernelTotals(info, row)
    site = info.sites[int(totals.count.argmax())] if totals.count.any() else None
    region = info.regions[site.region] if site else ""
    text = f"The probe slows this kernel by about {effect:.0%}, so its times are not those of the plain kernel. Time "
    text += f"several passes of {region!r} as one region" if site else "fewer passes"
    text += ", let fewer warps record with TICTOC_KERNEL_IF, or build with -DCUTICTOC_TOTALS_ONLY."
    name, share = qualified(row.name, row.label if show_label else ""), effect / (1 + effect)
    place = (site.file, site.line) if site else ("", 0)
    yield Finding(
        "probe_effect", name, row.device, region, *place, share * row.total_ns, share, text, {"effect": effect}
    )


def without_hidden_probes(findings: Iterable[Finding], rows: Sequence[KernelRow]) -> list[Finding]:
    """Drops `too_short` where other work hides the probes, so that removing them all would save too little."""
    hidden = {
        (row.device, name)
        for row in rows
        if row.probe_effect is not None and row.probe_effect < LEAST_SHARE
        for name in (row.name, qualified(row.name, row.label))
    }
    return [each for each in findings if each.code != "too_short" or (each.device, each.kernel) not in hidden]


def too_short(kernel: Kernel | KernelTotals) -> Iterator[Finding]:
    """One finding for all short sites: ten of them can cost much where no single one does."""
    cycle_ns = _cycle_ns(kernel)
    sites = [site for site in np.flatnonzero(kernel.count).tolist() if kernel.info.sites[site].kind != "mark"]
    probe = np.array([_probe_cycles(kernel, site) for site in sites])
    cost_ns = probe * kernel.count[sites] * cycle_ns
    if cost_ns.sum() < LEAST_SHARE * kernel.life_ns.sum():
        return
    cycles = kernel.mean_cycles(sites)
    cost_ns[cycles >= _SHORT * probe] = 0
    share = cost_ns.sum() / kernel.life_ns.sum()
    if share < LEAST_SHARE:
        return
    worst = int(cost_ns.argmax())
    site = sites[worst]
    short = list(dict.fromkeys(region_name(kernel, sites[each]) for each in np.flatnonzero(cost_ns)))
    unit = "ns" if kernel.on_cpu else "cycles"
    cure = "Add TICTOC_KERNEL(), or time" if kernel.info.sites[site].bare else "Time"
    text = (
        f"{region_name(kernel, site)!r} lasts {cycles[worst]:,.0f} {unit}, and its probe costs {probe[worst]:,.0f}"
        f"{f' ({len(short)} regions are this short)' if len(short) > 1 else ''}. {cure} several passes as one region."
    )
    yield finding(
        kernel, "too_short", site, share, text, cycles=cycles[worst], probe_cycles=probe[worst], regions=short
    )


def _probes_ns(kernel: Kernel | KernelTotals) -> float:
    cycles = sum(_probe_cycles(kernel, site) * count for site, count in enumerate(kernel.count) if count)
    return float(cycles * _cycle_ns(kernel))


def no_region_by_totals(totals: KernelTotals) -> Iterator[Finding]:
    """Regions that nest count twice here, so the share can only be too low."""
    life_ns = totals.life_ns.sum()
    outside_ns = life_ns - sum(time_ns for _, time_ns in totals.passes.values())
    share = (outside_ns - _probes_ns(totals) - CURSOR_NS * totals.warps.sum()) / life_ns
    if share >= LEAST_UNCOVERED and totals.site_self_ns.any() and not totals.has_strays:
        text = f"The {'threads' if totals.on_cpu else 'warps'} spend at least {share:.0%} of their life in no region."
        yield finding(totals, "no_region", heaviest_site(totals), share, text, outside_ns=outside_ns, life_ns=life_ns)


def _time_in_no_region(kernel: Kernel) -> Iterator[Finding]:
    life_ns = kernel.life_ns.sum()
    between_ns = kernel.gap_after_ns.sum()
    edges_ns = life_ns - kernel.span_ns.sum()
    own_ns = min(between_ns, _probes_ns(kernel)) + min(edges_ns, CURSOR_NS * kernel.warps.sum())
    share = (between_ns + edges_ns - own_ns) / life_ns
    if share < LEAST_UNCOVERED or not kernel.site_self_ns.any():
        return
    site = int(kernel.gap_after_ns.argmax())
    if kernel.gap_after_ns[site] > edges_ns:
        mean_ns = kernel.gap_after_ns[site] / kernel.count[site]
        where = f"after {region_name(kernel, site)!r} ({time_text(mean_ns)} a pass)"
    else:
        site = heaviest_site(kernel)
        where = f"before their first region or after their last ({time_text(edges_ns / kernel.warps.sum())} each)"
    text = f"The {'threads' if kernel.on_cpu else 'warps'} spend {share:.0%} of their life in no region, most {where}."
    yield finding(kernel, "no_region", site, share, text, between_ns=between_ns, edges_ns=edges_ns, life_ns=life_ns)
