"""Launches that end with idle SMs: because of a few slow blocks or SMs, or of a thin last wave."""

from collections.abc import Iterator

import numpy as np

from cutictoc._analysis.kernel import Kernel
from cutictoc._base.text import counted
from cutictoc._data.capture import Coverage
from cutictoc._data.columns import Array
from cutictoc._data.key_runs import distinct_keys, run_lengths, run_starts
from cutictoc._native import time_text

from .finding import LEAST_SHARE, Finding, finding, heaviest_site, region_name, some, value_label

_SLOW = 1.3  # times the median block of its launch
#: Blocks do not start together, so even a perfect launch has ragged edges of about this length.
_RAGGED_NS = 2000
LEAST_TAIL = 0.1
_MOST_LISTED = 64


def find(kernel: Kernel) -> Iterator[Finding]:
    if kernel.is_timer:
        return
    sizes = run_lengths(kernel.launch_firsts, len(kernel.blocks.id))
    launch = np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes)
    sm_number, sm_launch = _number_sms(kernel, launch)
    sm_idle = np.full(len(sm_launch), np.inf)
    np.minimum.at(sm_idle, sm_number, kernel.launch_end_ns[launch] - kernel.blocks.end_ns)
    idle = np.bincount(sm_launch, sm_idle) / np.bincount(sm_launch)
    # Where only some blocks recorded, the others may have kept the SMs busy.
    idle[(idle < _RAGGED_NS) | (kernel.coverage != Coverage.WHOLE)] = 0
    if idle.sum() < LEAST_SHARE * kernel.time_ns:
        return

    slow, typical, excess = _stragglers(kernel, launch, sizes)
    # Without the slow blocks' excess, each SM would end that much sooner, and the launch with its last SM. A late block
    # costs nothing while the other SMs have work.
    sm_gain = sm_idle + np.bincount(sm_number[slow], excess, len(sm_idle))
    delay = np.minimum(np.minimum.reduceat(sm_gain, run_starts(sm_launch)), idle)
    if delay.sum() >= LEAST_SHARE * kernel.time_ns:
        worst = int(delay.argmax())
        yield _explain(kernel, slow & (delay > 0)[launch], worst, float(typical[worst]), delay.sum())
        idle -= delay

    # A condition in the kernel can leave blocks out too.
    ids = kernel.blocks.id
    idle[sizes < 0.9 * (ids[kernel.launch_firsts + sizes - 1] - ids[kernel.launch_firsts] + 1.0)] = 0
    if not kernel.on_cpu and idle.sum() >= LEAST_TAIL * kernel.time_ns:
        worst = int(idle.argmax())
        yield _tail(kernel, launch == worst, sm_idle[sm_launch == worst], idle.sum())


def _number_sms(kernel: Kernel, launch: Array) -> tuple[Array, Array]:
    """Numbers the SMs, or CPU threads, that each launch used. Returns each block's number, and each number's launch."""
    if kernel.on_cpu:
        return np.arange(len(launch)), launch
    width = int(kernel.blocks.sm.max()) + 1
    distinct, sm_number = distinct_keys(launch.astype(np.int64) * width + kernel.blocks.sm)
    return sm_number, distinct // width


def _stragglers(kernel: Kernel, launch: Array, sizes: Array) -> tuple[Array, Array, Array]:
    """Which blocks are slow, the median life in each launch, and how far each slow block is above that."""
    blocks, firsts = kernel.blocks, kernel.launch_firsts
    life = blocks.end_ns - blocks.start_ns
    stride = life.max() + 1
    ranked = launch * stride + life
    ranked.sort()
    typical = ranked[firsts + (sizes - 1) // 2] - np.arange(len(sizes)) * stride
    del ranked
    slow = life > (_SLOW * typical)[launch]
    slow &= (np.add.reduceat(slow, firsts, dtype=np.int64) <= np.maximum(sizes // 4, 1))[launch]
    return slow, typical, life[slow] - typical[launch[slow]]


def _explain(kernel: Kernel, slow: Array, worst: int, typical_ns: float, delay_ns: float) -> Finding:
    """`worst` counts, among the launches that have samples, to the one that was delayed most."""
    blocks = kernel.blocks
    slow_rows = np.flatnonzero(np.repeat(slow, kernel.block_rows()))
    sites = kernel.site[slow_rows]
    slow_blocks, other_blocks = int(slow.sum()), int((~slow).sum())
    slow_ns = np.bincount(sites, kernel.own_ns(slow_rows), len(kernel.count))
    slow_count = np.bincount(sites, minlength=len(kernel.count))
    site = int(np.argmax(slow_ns / slow_blocks - (kernel.site_self_ns - slow_ns) / other_blocks))
    site = site if slow_count[site] else int(slow_ns.argmax())
    region = region_name(kernel, site)

    passes, other_passes = slow_count[site], kernel.count[site] - slow_count[site]
    cause = f"{region!r} runs only there"
    if other_passes:
        mean_ns = slow_ns[site] / passes
        other_ns = (kernel.site_self_ns[site] - slow_ns[site]) / other_passes
        cause = f"{region!r} takes {time_text(mean_ns)} a pass there and {time_text(other_ns)} elsewhere"
        if passes / slow_blocks > _SLOW * other_passes / other_blocks:
            cause += f", and has {passes / slow_blocks:,.1f} passes against {other_passes / other_blocks:,.1f}"
    if kernel.info.sites[site].has_value:
        rows = slow_rows[sites == site]
        values, which = np.unique(kernel.column("value", rows), return_inverse=True)
        times = np.bincount(which, kernel.own_ns(rows))
        if times.max() > 0.75 * times.sum():
            cause += f", mostly with value {value_label(kernel, region, int(values[times.argmax()]))}"

    life = (blocks.end_ns - blocks.start_ns)[slow]
    slowest_first = np.argsort(-life, kind="stable")[: 16 * _MOST_LISTED]
    ids = list(dict.fromkeys(blocks.id[slow][slowest_first].tolist()))[:_MOST_LISTED]
    figures = {"count": slow_blocks, "blocks": ids, "max_ns": life.max(), "usual_ns": typical_ns}
    figures["launch"] = blocks.launch[kernel.launch_firsts[worst]]
    lives = f"up to {time_text(life.max())}, against a median of {time_text(typical_ns)}"
    share = delay_ns / kernel.time_ns
    if len(sms := _slow_sms(kernel, slow)):
        text = f"The blocks on {some('SM', sms)} take {lives}: {cause}."
        return finding(kernel, "slow_sm", site, share, text, sms=sms, **figures)
    noun = "thread" if kernel.on_cpu else "block"
    which_ones = f"{slow_blocks:,} of {counted(len(slow), noun)} ({some(noun, ids[:4])}{', ...' * (len(ids) > 4)})"
    text = f"{which_ones} {'takes' if slow_blocks == 1 else 'take'} {lives}: {cause}."
    return finding(kernel, "slow_block", site, share, text, **figures)


def _slow_sms(kernel: Kernel, slow: Array) -> Array:
    """The SMs that slow whichever block they get, if those hold most of the slow blocks."""
    sm = kernel.blocks.sm
    total = np.bincount(sm)
    slowed = np.bincount(sm[slow], minlength=len(total))
    distinct = np.unique(sm[slow].astype(np.int64) << 32 | kernel.blocks.id[slow]) >> 32
    guilty = (slowed >= 0.75 * total) & (np.bincount(distinct, minlength=len(total)) > 1)
    return np.flatnonzero(guilty & (slowed[guilty].sum() >= 0.75 * slowed.sum()))


def _tail(kernel: Kernel, chosen: Array, sm_idle_ns: Array, idle_ns: float) -> Finding:
    """Describes the launch of the `chosen` blocks."""
    start, end = kernel.blocks.start_ns[chosen], kernel.blocks.end_ns[chosen]
    # The most blocks alive at once.
    wave = int((np.arange(1, len(start) + 1) - np.searchsorted(np.sort(end), np.sort(start), side="right")).max())
    wave = max(wave, 1)
    idle = sm_idle_ns >= sm_idle_ns.max() / 2
    tail_ns = float(sm_idle_ns[idle].min())
    text = (
        f"{idle.sum()} of {counted(len(idle), 'SM')} sit idle for the last {time_text(tail_ns)} or more of a launch. "
    )
    if len(start) > wave:
        text += f"Its {len(start):,} blocks make {len(start) / wave:.2f} waves of {wave:,}: "
        text += "fill the last wave, or use smaller blocks."
    else:
        life = end - start
        text += f"Its blocks all run at once, and take from {time_text(life.min())} to {time_text(life.max())}."
    figures = dict(idle_sm_count=idle.sum(), sm_count=len(idle), tail_ns=tail_ns, block_count=len(start), wave=wave)
    figures["launch"] = kernel.blocks.launch[chosen.argmax()]
    return finding(kernel, "idle_tail", heaviest_site(kernel), idle_ns / kernel.time_ns, text, **figures)
