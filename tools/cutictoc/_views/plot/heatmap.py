"""A heat map of each region's duration, SM against iteration."""

import numpy as np
from matplotlib import colormaps

from cutictoc._data.capture import columns_of

from .layout import BELOW, HEADING, LEFT, Frame, Panel, message
from .series import series
from .style import WASH, count_ticks, fitted, not_too_narrow
from .subject import Page, Subject, left_out
from .tracks import tracks_of

_MOST = 4
_NAME = 0.2
_SCALE = 0.95


def panel(subject: Subject, page: Page) -> Panel:
    timed = page.timed_regions(subject)
    tracks = tracks_of(subject.info, columns_of(subject.capture))
    title = f"Duration by {tracks.noun} and iteration{page.unit.suffix}"
    if not timed:
        return message(title, "This capture has only marks, which have no duration.")
    maps = series(subject, timed[:_MOST], most=320, sm=tracks.of(columns_of(subject.capture)).astype(np.uint16))
    height = float(np.clip(0.22 * tracks.count, 0.6, 3.4 if len(maps) == 1 else 2.0))
    pitch = _NAME + height + BELOW + 0.04

    def draw(frame: Frame) -> None:
        caption = f"Each cell is the median over {subject.worker}s and launches; pale grey has no sample."
        frame.heading(title, caption + left_out(len(maps), len(timed)))
        for place, (region, cells) in enumerate(maps.items()):
            groups, y = cells.groups, HEADING + place * pitch
            grid = np.full((tracks.count, groups["bin"].max() + 1), np.nan)
            grid[groups["sm"], groups["bin"]] = groups["p50_ns"]
            frame.text(LEFT, y + 0.08, fitted(region, frame.width - LEFT))
            axes = frame.axes(LEFT, y + _NAME, frame.width - LEFT - _SCALE, height)
            extent = (cells.first - 0.5, cells.first - 0.5 + grid.shape[1] * cells.step, tracks.count - 0.5, -0.5)
            shades = colormaps["viridis"].with_extremes(bad=WASH)
            image = axes.imshow(grid[tracks.source], cmap=shades, extent=extent, aspect="auto", interpolation="nearest")
            # A few extreme cells would flatten all the others to one colour.
            low, high = np.quantile(groups["p50_ns"], [0.002, 0.998], method="nearest")
            image.set_clim(*not_too_narrow(low, max(high, 1e-3)))
            frame.link_colors(image, ("heatmap", region))
            tracks.label(axes)
            axes.set_xlabel(cells.label(cells.key))
            count_ticks(axes.xaxis, 10)
            scale = frame.axes(frame.width - _SCALE + 0.12, y + _NAME, 0.13, height)
            extend = "max" if high < groups["p50_ns"].max() else "neither"
            # A colour bar sets its axis's ticks anew whenever its scale changes, as it does beside another capture.
            frame.figure.colorbar(
                image, cax=scale, extend=extend, ticks=page.unit.locator(), format=page.unit.formatter()
            )
            scale.spines["outline"].set_visible(False)

    return Panel(HEADING + len(maps) * pitch, draw)
