"""A few warps that hold up their block: by coming late to its barriers, or by running on alone at its end."""

from collections.abc import Iterator

import numpy as np

from cutictoc._analysis.kernel import Kernel
from cutictoc._data.columns import Array
from cutictoc._data.key_runs import run_lengths, run_starts
from cutictoc._native import time_text

from .finding import Finding, finding, heaviest_site, some
from .roles import HANDOVER_NS, LEAST_WAIT
from .trust import CURSOR_NS

LEAST_SERIAL = 0.25
#: A late warp waits less than this part of what the median warp of its block does.
_LATE = 0.2
#: Some warp is always the last. It is a fault if the same warp is last this often in a block, or in most blocks.
_MANY_BARRIERS = 8
_MOST_BLOCKS = 0.6
#: A block's tail begins when at most one warp in this many is left.
_FEW = 4
#: Loads that land at different times leave some warp last by up to this long, and each time another one.
_SCATTER_NS = 5000


def find(kernel: Kernel) -> Iterator[Finding]:
    info = kernel.info
    # These need all warps of a block, though not all blocks.
    if kernel.on_cpu or kernel.is_timer or info.thinned or info.cut_launches or info.sampling.warps:
        return
    warps = _Warps(kernel)
    if warps.life_ns > 0:
        for region in np.flatnonzero(np.bincount(warps.region, warps.own_ns) >= LEAST_WAIT * warps.life_ns).tolist():
            yield from _stragglers(kernel, warps, region)
        yield from _serial_tail(kernel, warps)


class _Warps:
    """Some whole blocks of a kernel. Times count from the start of their block."""

    def __init__(self, kernel: Kernel) -> None:
        rows, block_firsts, blocks = kernel.some_blocks
        lives = kernel.blocks.end_ns[blocks] - kernel.blocks.start_ns[blocks]
        self.life_ns = float(lives.sum())
        block = np.repeat(np.arange(len(blocks)), run_lengths(block_firsts, len(rows)))
        # By row:
        self.warp = np.cumsum(kernel.opens_warp[rows]) - 1
        self.region = kernel.column("region", rows)
        is_region = np.array([site.kind == "region" for site in kernel.info.sites])[kernel.site[rows]]
        self.own_ns = kernel.own_ns(rows) * is_region
        self.start_ns = kernel.column("start_ns", rows) - kernel.blocks.start_ns[blocks][block]
        self.end_ns = self.start_ns + kernel.duration_ns[rows]
        # By warp:
        firsts = run_starts(self.warp)
        self.block, self.id = block[firsts], kernel.column("warp", rows[firsts])
        self.role = np.maximum.reduceat(kernel.role[rows], firsts)
        self.last_ns = np.maximum.reduceat(self.end_ns, firsts)

    def summed(self, rows: Array, figures: Array | None = None) -> Array:
        """Each warp's sum of `figures` over the chosen rows, or its number of such rows."""
        return np.bincount(self.warp[rows], None if figures is None else figures[rows], len(self.id))


def _stragglers(kernel: Kernel, warps: _Warps, region: int) -> Iterator[Finding]:
    """A region counts as a barrier, whatever its name, where all warps of a role leave each pass together."""
    rows = warps.region == region
    passes, waited = warps.summed(rows), warps.summed(rows, warps.own_ns)
    members = np.flatnonzero(passes)
    team = (warps.block << 16 | warps.role)[members]
    order = np.lexsort((waited[members], team))
    members, firsts = members[order], run_starts(team[order])
    sizes = run_lengths(firsts, len(members))

    def spread(figures: Array) -> Array:
        spreads: Array = np.maximum.reduceat(figures, firsts) - np.minimum.reduceat(figures, firsts)
        return spreads

    last, usual = members[firsts], waited[members[firsts + sizes // 2]]
    leaving = warps.summed(rows, warps.end_ns)[members] / passes[members]
    held = (spread(passes[members]) == 0) & (spread(leaving) <= HANDOVER_NS) & (waited[last] < _LATE * usual)
    is_late = np.repeat(held, sizes) & (waited[members] < _LATE * np.repeat(usual, sizes))
    always = np.bincount(warps.id[members[is_late]], minlength=256) >= _MOST_BLOCKS * np.count_nonzero(sizes > 1)
    held &= (passes[last] >= _MANY_BARRIERS) | always[warps.id[last]]
    lost_ns = (usual - waited[last])[held].sum()
    if not held.any() or lost_ns < LEAST_WAIT * warps.life_ns:
        return

    is_held = np.repeat(held, sizes)
    late, others = members[is_held & is_late], members[is_held & ~is_late]
    late_ns, other_ns = (
        np.bincount(warps.region, warps.own_ns * np.isin(warps.warp, each)) / len(each) for each in (late, others)
    )
    cause = int(np.argmax(late_ns - other_ns))
    explains = (late_ns - other_ns)[cause] > lost_ns / held.sum() / 2
    names = kernel.info.regions
    ids = np.flatnonzero(always).tolist()
    who = some("warp", ids).capitalize() if ids else "One warp, which differs from block to block,"
    why = "Its extra time lies in no region."
    if explains:
        why = f"In all, a late warp spends {time_text(late_ns[cause])} in {names[cause]!r}, and the others "
        why += f"{time_text(other_ns[cause])}."
    text = (
        f"{who} {'come' if len(ids) > 1 else 'comes'} last to {names[region]!r}, where the other warps wait "
        f"{time_text(lost_ns / passes[last[held]].sum())} a pass. {why}"
    )
    site = heaviest_site(kernel, cause if explains else region)
    yield finding(kernel, "straggler", site, lost_ns / warps.life_ns, text, warps=ids, barrier=names[region])


def _serial_tail(kernel: Kernel, warps: _Warps) -> Iterator[Finding]:
    order = np.lexsort((warps.last_ns, warps.block))
    firsts = run_starts(warps.block)
    sizes = run_lengths(firsts, len(order))
    ends = warps.last_ns[order]
    begins_ns = ends[firsts + sizes - 1 - sizes // _FEW]
    tail_ns = ends[firsts + sizes - 1] - begins_ns
    # Warps that live on after their last region may be at work.
    unseen_ns = max((kernel.life_ns.sum() - kernel.span_ns.sum()) / kernel.warps.sum() - CURSOR_NS, 0)
    share = (tail_ns.sum() - unseen_ns * len(firsts)) / warps.life_ns
    inside = np.clip(warps.end_ns - begins_ns[warps.block[warps.warp]], 0, warps.own_ns)
    is_same_warp = np.bincount(warps.id[order[firsts + sizes - 1]]).max() >= _MOST_BLOCKS * len(firsts)
    if share < LEAST_SERIAL or not inside.any() or not (is_same_warp or tail_ns.mean() > _SCATTER_NS):
        return
    region = int(np.bincount(warps.region, inside).argmax())
    running = np.maximum(warps.last_ns - begins_ns[warps.block], 0).sum() / tail_ns.sum()
    text = (
        f"For the last {time_text(tail_ns.mean())} of a block's {time_text(warps.life_ns / len(firsts))}, only "
        f"{running:.2g} of its {sizes.mean():.3g} warps run on average, mostly in {kernel.info.regions[region]!r}."
    )
    figures = dict(tail_ns=tail_ns.mean(), running_warps=running)
    yield finding(kernel, "serial_tail", heaviest_site(kernel, region), share, text, **figures)
