"""How the warps of each role spend their lives: one stacked bar a kernel and role."""

from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import PercentFormatter

from cutictoc._analysis.kernel import Kernel, kernels
from cutictoc._base.text import counted, one_line
from cutictoc._data.capture import Coverage
from cutictoc._data.columns import Array

from .layout import BELOW, HEADING, Frame, Legend, Panel, message
from .style import MUTED, SMALL_SIZE, WASH, fitted, ink_on, text_width
from .subject import Page, Subject

_TITLE = "Breakdown by role"
_MOST = 24
_PITCH = 0.5
#: The least and the most room for the bars' names.
_LABELS = (1.9, 3.2)


@dataclass(frozen=True)
class Bar:
    name: str
    detail: str
    time_ns: float
    shares: dict[str, float]
    rest: str  # what the warps did for the rest of their life


def _weighted(kernel: Kernel) -> tuple[Array | float, Array]:
    """The weight of each sample by its launch's draw, and the roles' lifetimes under the same weights."""
    draws = np.array([launch.one_block_in for launch in kernel.launches])
    if draws.min() == draws.max():
        return 1.0, kernel.life_ns
    plain, weighted = np.zeros((2, len(kernel.life_ns)))
    for launch in kernel.launches:
        for time in launch.roles:
            plain[time.role] += time.lifetime_ns
            weighted[time.role] += time.lifetime_ns * launch.one_block_in
    scale = np.divide(weighted, plain, out=np.full_like(plain, draws.mean()), where=plain > 0)
    return draws[
        np.searchsorted([each.id for each in kernel.launches], kernel.column("launch"))
    ], kernel.life_ns * scale


def _by_totals(subject: Subject, kernel: Kernel, role: int) -> tuple[dict[str, float], int] | None:
    """A role's shares and warps by the totals, which serve only if nothing nests and no label splits the kernel."""
    identity = (kernel.device.id, kernel.launches[0].kernel)
    whole = sum((each.device, each.kernel) == identity for each in subject.launches) == len(kernel.launches)
    totals = [
        each for each in subject.original.info.totals if (each.device, each.kernel, each.role) == (*identity, role)
    ]
    life_ns = sum(each.estimated_lifetime_ns for each in totals)
    if not whole or kernel.self_ns is not None or life_ns <= 0:
        return None
    shares: dict[str, float] = {}
    for total in (total for each in totals for total in each.regions):
        region = subject.original.info.regions[total.region]
        if total.estimated_total_ns > 0 and subject.kinds[region] != {"token"}:
            shares[region] = shares.get(region, 0) + total.estimated_total_ns / life_ns
    # Regions that fill more than the lifetime nest, although their kept samples do not show it.
    return (shares, sum(each.warps for each in totals)) if sum(shares.values()) < 1.01 else None


def bars(subject: Subject) -> list[Bar]:
    """The bars use the report's self times and lifetimes, or the totals where samples were lost.

    Tokens run beside a warp's work, and are left out.
    """
    info = subject.original.info
    stacks = np.array([site.kind != "token" for site in info.sites])
    result = []
    filtered = ["filtered out"] if info.thinned or any(note.code == "filtered" for note in info.notes) else []
    for kernel in kernels(subject.original, subject.launches):
        if kernel.is_timer:
            continue
        cell = kernel.column("role").astype(np.int64) * len(info.regions) + kernel.column("region")
        weights, life_ns = _weighted(kernel)
        own = np.bincount(cell, weights * kernel.own_ns() * stacks[kernel.site], len(info.roles) * len(info.regions))
        for role, times in enumerate(own.reshape(len(info.roles), -1)):
            if times.any() and kernel.life_ns[role] > 0:
                shares = {info.regions[index]: times[index] / life_ns[role] for index in np.flatnonzero(times)}
                count, basis = int(kernel.warps[role]), ""
                has_gaps = (kernel.coverage == Coverage.GAPS).any()
                lossy = kernel.device.losses.total or (has_gaps and not info.thinned)
                if lossy and (whole := _by_totals(subject, kernel, role)):
                    shares, count = whole
                elif lossy and has_gaps:
                    basis = ", kept samples"
                shares = {subject.apart.name(kernel.launches[0], region): share for region, share in shares.items()}
                warps = counted(count, "thread" if kernel.on_cpu else "warp") + basis
                detail = f"{kernel.name}, {warps}" if info.roles[role] else warps
                tokens = [] if stacks[kernel.site[kernel.role == role]].all() else ["in a token"]
                rest = " or ".join([*filtered, *["not kept"] * bool(basis), *tokens, "in no region"])
                result.append(Bar(info.roles[role] or kernel.name, detail, kernel.time_ns, shares, rest))
    return sorted(result, key=lambda bar: -bar.time_ns)


def panel(subject: Subject, page: Page) -> Panel:
    every = bars(subject)
    if not every:
        return message(_TITLE, "This capture has only timers, tokens or marks, which are no part of a warp's life.")
    shown = every[:_MOST]
    labels_width = float(np.clip(max(1.15 * text_width(bar.name) for bar in shown) + 0.25, *_LABELS))
    width = page.width - labels_width - 0.15
    used = [region for region in page.regions if any(region in bar.shares for bar in shown)]
    rest = shown[0].rest if len({bar.rest for bar in shown}) == 1 else "the rest"
    legend = Legend([*((region, page.color(region)) for region in used[:40]), (rest, WASH)], width)

    def draw(frame: Frame) -> None:
        caption = f"Self time, as a share of the {subject.worker}s' lifetime: a nested region counts once."
        frame.heading(_TITLE, caption + (f" The first {_MOST} of {len(every)} bars." if len(every) > _MOST else ""))
        legend.draw(frame, labels_width, HEADING)
        top = HEADING + legend.height
        axes = frame.axes(labels_width, top, width, len(shown) * _PITCH)
        for place, bar in enumerate(shown):
            y = top + (place + 0.5) * _PITCH
            frame.text(0, y - 0.08, fitted(bar.name, labels_width - 0.25), weight="bold")
            frame.text(0, y + 0.08, fitted(bar.detail, labels_width, SMALL_SIZE), size=SMALL_SIZE, color=MUTED)
            parts = [(region, bar.shares[region], page.color(region)) for region in used if region in bar.shares]
            names, shares, colors = zip(*parts, (bar.rest, max(0, 1 - sum(bar.shares.values())), WASH), strict=True)
            lefts = np.cumsum(shares) - shares
            axes.barh(place, shares, 0.78, lefts, color=list(colors), edgecolor="white", lw=0.5)
            for name, share, color, left in zip(names, shares, colors, lefts, strict=True):
                labels = (f"{one_line(name)} {share:.0%}", f"{share:.0%}")
                if label := next((text for text in labels if text_width(text) + 0.08 < share * width), ""):
                    axes.text(left + share / 2, place, label, color=ink_on(color), ha="center", va="center")
        axes.set(
            xlim=(0, max(1, *(sum(bar.shares.values()) for bar in shown))), ylim=(len(shown) - 0.5, -0.5), yticks=[]
        )
        axes.spines["left"].set_visible(False)
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))

    return Panel(HEADING + legend.height + len(shown) * _PITCH + BELOW - 0.12, draw)
