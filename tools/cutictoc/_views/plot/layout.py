"""A page is columns of panels, laid out in inches. Matplotlib's own layout engines take seconds over many axes."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle

from .style import MUTED, SMALL_SIZE, TITLE_SIZE, fitted, text_width

DPI = 160
#: The room that `Frame.heading` takes, and that tick labels need to the left of an axes and below it.
HEADING = 0.46
LEFT = 0.62
BELOW = 0.36

_MARGIN = 0.3
_GAP = 0.16
_LEGEND_LINE = 0.19
_LEGEND_NAME = 2.8


@dataclass(frozen=True)
class Frame:
    """A place on the page. Positions count rightwards and downwards from its corner."""

    figure: Figure
    left: float
    top: float
    width: float
    _linked: dict[tuple[Hashable, str], list[Axes]] = field(default_factory=dict)
    _images: dict[Hashable, list[AxesImage]] = field(default_factory=dict)

    def _point(self, x: float, y: float) -> tuple[float, float]:
        return self.left + x, self.figure.get_figheight() - self.top - y

    def axes(self, x: float, y: float, width: float, height: float) -> Axes:
        left, bottom = self._point(x, y + height)
        across, up = self.figure.get_size_inches()
        return self.figure.add_axes((left / across, bottom / up, width / across, height / up))

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        across, up = self.figure.get_size_inches()
        left, bottom = self._point(x, y)
        self.figure.text(left / across, bottom / up, text, **{"va": "center_baseline", **style})

    def box(self, x: float, y: float, width: float, height: float, color: str) -> None:
        corner = self._point(x, y + height)
        shape = Rectangle(corner, width, height, color=color, lw=0, transform=self.figure.dpi_scale_trans, zorder=-1)
        self.figure.add_artist(shape)

    def heading(self, title: str, caption: str) -> None:
        self.text(0, 0.1, fitted(title, self.width / 1.15, TITLE_SIZE), size=TITLE_SIZE, weight="bold")
        self.text(0, 0.29, fitted(caption, self.width * 1.12, SMALL_SIZE), size=SMALL_SIZE, color=MUTED)

    def link(self, axes: Axes, direction: Literal["x", "y"], key: Hashable) -> None:
        """Gives one scale to the axes that are linked under one key, so that two captures compare by eye."""
        self._linked.setdefault((key, direction), []).append(axes)

    def link_colors(self, image: AxesImage, key: Hashable) -> None:
        self._images.setdefault(key, []).append(image)

    def align_linked(self) -> None:
        for images in self._images.values():
            limits = [limit for image in images for limit in image.get_clim()]
            for image in images:
                image.set_clim(min(limits), max(limits))
        for (_, direction), group in self._linked.items():
            limits = [limit for axes in group for limit in getattr(axes, f"get_{direction}lim")()]
            for axes in group:
                axes.set(**{f"{direction}lim": (min(limits), max(limits))})


@dataclass(frozen=True)
class Panel:
    height: float
    draw: Callable[[Frame], None]


def message(title: str, text: str) -> Panel:
    """Stands in for a view that this capture cannot fill."""
    return Panel(HEADING, lambda frame: frame.heading(title, text))


class Legend:
    """Swatches and names, in as many lines as they need."""

    def __init__(self, entries: Sequence[tuple[str, str]], width: float) -> None:
        self._placed: list[tuple[float, float, str, str]] = []
        x = y = 0.0
        for name, color in entries:
            label = fitted(name, _LEGEND_NAME, SMALL_SIZE)
            needed = 0.3 + text_width(label, SMALL_SIZE)
            if x + needed > width:
                x, y = 0.0, y + _LEGEND_LINE
            self._placed.append((x, y, label, color))
            x += needed
        self.height = y + _LEGEND_LINE + 0.04 if entries else 0

    def draw(self, frame: Frame, left: float, top: float) -> None:
        for x, y, label, color in self._placed:
            frame.box(left + x, top + y + 0.02, 0.11, 0.11, color)
            frame.text(left + x + 0.16, top + y + 0.07, label, size=SMALL_SIZE)


def compose(columns: Sequence[Sequence[Panel]], width: float) -> Figure:
    """Each column is `width` wide. Panels at the same place in their columns start at the same height."""
    rows = list(zip(*columns, strict=True))
    heights = [max(panel.height for panel in row) + _GAP for row in rows]
    size = (len(columns) * (width + 2 * _MARGIN), sum(heights) + _MARGIN + 0.05)
    page = Frame(Figure(size, dpi=DPI, facecolor="white"), _MARGIN, _MARGIN - 0.08, width)
    for index, row in enumerate(rows):
        for place, panel in enumerate(row):
            panel.draw(
                replace(page, left=page.left + place * (width + 2 * _MARGIN), top=page.top + sum(heights[:index]))
            )
    page.align_linked()
    return page.figure
