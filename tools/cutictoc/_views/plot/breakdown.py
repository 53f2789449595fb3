"""How the warps of each role spend their lives: one stacked bar a kernel and role."""

from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import PercentFormatter

from cutictoc._analysis.kernel import kernels
from cutictoc._base.text import counted, one_line

from .layout import BELOW, HEADING, Frame, Legend, Panel, message
from .style import MUTED, SMALL_SIZE, WASH, fitted, ink_on, text_width
from .subject import Page, Subject

_TITLE = "Breakdown by role"
_MOST = 24
_PITCH = 0.5
_LABELS = 1.9


@dataclass(frozen=True)
class Bar:
    name: str
    detail: str
    time_ns: float
    shares: dict[str, float]
    rest: str  # what the warps did for the rest of their life


def bars(subject: Subject) -> list[Bar]:
    """The bars use the report's self times and lifetimes. Tokens run beside a warp's work, and are left out."""
    info = subject.info
    stacks = np.array([site.kind != "token" for site in info.sites])
    result = []
    filtered = ["filtered out"] if any(note.code == "filtered" for note in info.notes) else []
    for kernel in kernels(subject.capture, subject.launches):
        if kernel.is_timer:
            continue
        cell = kernel.column("role").astype(np.int64) * len(info.regions) + kernel.column("region")
        own = np.bincount(cell, kernel.own_ns() * stacks[kernel.site], len(info.roles) * len(info.regions))
        for role, times in enumerate(own.reshape(len(info.roles), -1)):
            if times.any() and kernel.life_ns[role] > 0:
                shares = {info.regions[index]: times[index] / kernel.life_ns[role] for index in np.flatnonzero(times)}
                warps = counted(int(kernel.warps[role]), "thread" if kernel.on_cpu else "warp")
                detail = f"{kernel.name}, {warps}" if info.roles[role] else warps
                tokens = [] if stacks[kernel.site[kernel.role == role]].all() else ["in a token"]
                rest = " or ".join([*filtered, *tokens, "in no region"])
                result.append(Bar(info.roles[role] or kernel.name, detail, kernel.time_ns, shares, rest))
    return sorted(result, key=lambda bar: -bar.time_ns)


def panel(subject: Subject, page: Page) -> Panel:
    every = bars(subject)
    if not every:
        return message(_TITLE, "This capture has only timers, tokens or marks, which are no part of a warp's life.")
    shown, width = every[:_MOST], page.width - _LABELS - 0.15
    used = [region for region in page.regions if any(region in bar.shares for bar in shown)]
    rest = shown[0].rest if len({bar.rest for bar in shown}) == 1 else "the rest"
    legend = Legend([*((region, page.color(region)) for region in used[:40]), (rest, WASH)], width)

    def draw(frame: Frame) -> None:
        caption = f"Self time, as a share of the {subject.worker}s' lifetime: a nested region counts once."
        frame.heading(_TITLE, caption + (f" The first {_MOST} of {len(every)} bars." if len(every) > _MOST else ""))
        legend.draw(frame, _LABELS, HEADING)
        top = HEADING + legend.height
        axes = frame.axes(_LABELS, top, width, len(shown) * _PITCH)
        for place, bar in enumerate(shown):
            y = top + (place + 0.5) * _PITCH
            frame.text(0, y - 0.08, fitted(bar.name, _LABELS - 0.25), weight="bold")
            frame.text(0, y + 0.08, fitted(bar.detail, _LABELS, SMALL_SIZE), size=SMALL_SIZE, color=MUTED)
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
