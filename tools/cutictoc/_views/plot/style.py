"""Colours, fonts and units: what every panel shares."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib import font_manager
from matplotlib.axis import Axis
from matplotlib.colors import to_hex, to_rgb
from matplotlib.ticker import Formatter, MaxNLocator

from cutictoc._base.text import columns_taken, one_line, time_unit
from cutictoc._native import time_text

INK = "#1f2328"
MUTED = "#656d76"
RULE = "#d0d7de"
WASH = "#f3f5f7"
OTHER = "#aab2bb"
#: Time in which samples may be missing. No region has a colour near it.
NOT_KEPT = "#e2e2e2"
ALERT = "#b3261e"

TITLE_SIZE = 10.5
TEXT_SIZE = 8.5
SMALL_SIZE = 7.5

_HUES = ("#2f6fba", "#f08a24", "#2a9d78", "#d1495b", "#8a63c4", "#e3bd2d", "#3db5d6", "#9c6644", "#e27fb8", "#83a830")
_WIDER_SCRIPTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei", "Arial Unicode MS", "Microsoft YaHei")


def _shade(color: str, lightness: float) -> str:
    hue, _, saturation = colorsys.rgb_to_hls(*to_rgb(color))
    return to_hex(colorsys.hls_to_rgb(hue, lightness, saturation))


PALETTE = (*_HUES, *(_shade(hue, 0.8) for hue in _HUES), *(_shade(hue, 0.24) for hue in _HUES))


def ink_on(color: str) -> str:
    """The text colour that reads best on `color`."""
    red, green, blue = to_rgb(color)
    return INK if 0.3 * red + 0.59 * green + 0.11 * blue > 0.56 else "white"


def settings() -> dict[str, Any]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return {
        "font.family": ["DejaVu Sans", *(name for name in _WIDER_SCRIPTS if name in installed), "sans-serif"],
        "font.size": TEXT_SIZE,
        "text.color": INK,
        "text.parse_math": False,  # A `$` in a name is a dollar sign.
        "svg.fonttype": "none",
        "svg.hashsalt": "cutictoc",
        "pdf.fonttype": 42,
        "axes.edgecolor": RULE,
        "axes.labelcolor": MUTED,
        "axes.labelsize": SMALL_SIZE,
        "axes.labelpad": 2,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "grid.color": WASH,
        **{f"{axis}tick.color": RULE for axis in "xy"},
        **{f"{axis}tick.labelcolor": MUTED for axis in "xy"},
        **{f"{axis}tick.labelsize": SMALL_SIZE for axis in "xy"},
        **{f"{axis}tick.major.pad": 2 for axis in "xy"},
    }


def not_too_narrow(low: float, high: float) -> tuple[float, float]:
    """A scale that spans at least a tenth of its values, so that a steady region looks steady."""
    margin = max(0, 0.1 * high - (high - low)) / 2
    return low - margin, high + margin


def text_width(text: str, size: float = TEXT_SIZE) -> float:
    """Estimates a text's width in inches. The estimate is seldom too small."""
    return (columns_taken(text) + 0.6 * sum(map(text.count, "mwMW"))) * size * 0.6 / 72


def fitted(name: str, inches: float, size: float = TEXT_SIZE) -> str:
    """Puts a name on one line, and cuts out its middle if it is too long, since names tend to differ at their ends."""
    text = one_line(name)
    room = max(3, int(inches / text_width("x", size)) * len(text) // max(columns_taken(text), 1))
    return text if len(text) <= room else f"{text[: room // 2]}…{text[-((room - 1) // 2) :]}"


class _Ticks(Formatter):
    """All of an axis's ticks in one unit, with as many decimals as tell them apart."""

    def __init__(self, time: bool) -> None:
        self._time = time

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        if self.axis is None or len(values) == 0:
            return []
        largest = max(map(abs, self.axis.get_view_interval()))
        name, length = time_unit(largest / 2) if self._time else ("M", 1e6) if largest > 2e6 else ("", 1.0)
        scaled = [value / length for value in values]
        decimals = next((d for d in range(6) if all(abs(round(x, d) - x) < 1e-7 for x in scaled)), 6)
        return [f"{x:,.{decimals}f} {name}".strip() if x else "0" for x in scaled]


def count_ticks(axis: Axis, most: int = 5) -> None:
    axis.set_major_locator(MaxNLocator(most, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axis.set_major_formatter(_Ticks(time=False))


@dataclass(frozen=True)
class Unit:
    """What durations are shown in."""

    cycles: bool

    @property
    def suffix(self) -> str:
        return ", in cycles" if self.cycles else ""

    def text(self, amount: float) -> str:
        if self.cycles:
            return f"{amount:,.0f}" if amount < 1e7 else f"{amount / 1e6:,.1f} M"
        return time_text(amount)

    def rounded_text(self, amount: float, digits: int) -> str:
        """For the two places where three digits do not suit: a logarithmic axis needs one, and jitter needs four."""
        if self.cycles:
            return self.text(amount)
        name, length = time_unit(amount)
        decimals = 0 if name == "ns" and abs(amount) >= 10 else max(0, digits - len(f"{abs(amount) / length:.2f}") + 3)
        return f"{amount / length:,.{decimals}f} {name}"

    def locator(self, most: int = 4) -> MaxNLocator:
        return MaxNLocator(most, steps=[1, 2, 5, 10])

    def formatter(self) -> Formatter:
        return _Ticks(time=not self.cycles)

    def ticks(self, axis: Axis, most: int = 4) -> None:
        axis.set_major_locator(self.locator(most))
        axis.set_major_formatter(self.formatter())


TIME = Unit(cycles=False)
