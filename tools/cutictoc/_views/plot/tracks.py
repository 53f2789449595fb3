"""The rows of a timeline or a heat map: each SM, and each CPU thread, of each rank."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from cutictoc._data.columns import Array, Columns
from cutictoc._data.info import CPU_DEVICE, Device, Info
from cutictoc._data.key_runs import run_starts
from cutictoc._data.ranks.layout import places

from .style import INK

_MOST = 400
_MOST_RANK_LABELS = 16
#: Under a GPU's many rows, the CPU's threads get this many between them, or they would be too thin to see.
_THREAD_ROWS = 8


def _sms(device: Device, columns: Columns, every_sm: bool) -> Array:
    """The SMs that get a row. Those with no samples get one too, unless they are known to be idle and are most SMs."""
    busy = np.bincount(columns.sm[columns.device == device.id], minlength=device.sm_count) > 0
    return np.arange(len(busy)) if every_sm or 4 * busy.sum() > len(busy) else np.flatnonzero(busy)


class Tracks:
    """The rows of one process. If there would be more than `most`, neighbours share a row."""

    def __init__(self, devices: list[Device], columns: Columns, every_sm: bool, most: int = _MOST) -> None:
        self._threads = np.unique(columns.block[columns.device == CPU_DEVICE])
        gpus = [device for device in devices if device.id != CPU_DEVICE and device.id in columns.device]
        self._row_of_sm = np.zeros((int(columns.device.max()) + 2, int(columns.sm.max()) + 1), dtype=np.int64)
        self._names: list[str] = []
        for device in gpus:
            sms = _sms(device, columns, every_sm)
            self._row_of_sm[device.id] = len(self._names) + np.searchsorted(sms, range(self._row_of_sm.shape[1]))
            self._names += [f"{device.id}:{sm}" if len(gpus) > 1 else str(sm) for sm in sms]
        self._sm_rows = len(self._names)
        self._thickness = max(1, _THREAD_ROWS // max(1, len(self._threads))) if self._sm_rows > 40 else 1
        self._names += map(str, np.repeat(self._threads, self._thickness))
        self._merged = -(-len(self._names) // most)
        self.count = -(-len(self._names) // self._merged)
        self.noun = "SM" if gpus else "thread"
        self._label = "GPU:SM" if len(gpus) > 1 else self.noun

        row = np.arange(self.count) * self._merged
        self.is_thread = row >= self._sm_rows
        #: The track whose samples each track shows: its own, except for the further rows of a thick thread.
        self.source = (row - np.where(self.is_thread, (row - self._sm_rows) % self._thickness, 0)) // self._merged

    def of(self, columns: Columns) -> Array:
        track: Array = self._row_of_sm[columns.device, columns.sm]
        if len(self._threads):
            thread = self._sm_rows + self._thickness * np.searchsorted(self._threads, columns.block)
            track = np.where(columns.device == CPU_DEVICE, thread, track)
        return track if self._merged == 1 else track // self._merged

    def label(self, axes: Axes) -> None:
        """For axes on which track i runs from i - 0.5 to i + 0.5."""
        self._mark(axes)
        axes.set_ylim(self.count - 0.5, -0.5)
        axes.spines[["left", "bottom"]].set_position(("outward", 1.5))

    def _mark(self, axes: Axes) -> None:
        numbered = int(np.count_nonzero(~self.is_thread)) or self.count
        most = 16 if numbered <= 16 else 8
        ticks = MaxNLocator(most, integer=True, steps=[1, 2, 4, 5, 10]).tick_values(0, max(numbered - 1, 1))
        labels = {tick: self._names[int(tick) * self._merged] for tick in ticks if 0 <= tick < numbered}
        if numbered < self.count:
            labels[(numbered + self.count - 1) / 2] = "CPU"
        axes.set_yticks(list(labels), list(labels.values()))
        axes.set_ylabel(self._label)


class _RankTracks(Tracks):
    """A band of tracks for each rank. Two ranks never share a row."""

    def __init__(self, info: Info, columns: Columns, every_sm: bool) -> None:
        self._info = info
        parts = dict(self._by_rank(columns))
        most = max(_MOST // len(parts), 1)
        self._bands = {
            at: Tracks(info.ranks[at].devices, columns.take(rows), every_sm, most) for at, rows in parts.items()
        }
        *firsts, self.count = np.cumsum([0, *(band.count for band in self._bands.values())]).tolist()
        self._firsts = dict(zip(self._bands, firsts, strict=True))
        self.noun = min(band.noun for band in self._bands.values())
        self.is_thread = np.concatenate([band.is_thread for band in self._bands.values()])
        self.source = np.concatenate([band.source + self._firsts[at] for at, band in self._bands.items()])

    def _by_rank(self, columns: Columns) -> Iterator[tuple[int, Array]]:
        place = places(self._info, columns.launch)
        order = np.argsort(place, kind="stable")
        for rows in np.split(order, run_starts(place[order])[1:]) if len(order) else ():
            yield int(place[rows[0]]), rows

    def of(self, columns: Columns) -> Array:
        track = np.empty(len(columns.launch), dtype=np.int64)
        for at, rows in self._by_rank(columns):
            track[rows] = self._firsts[at] + self._bands[at].of(columns.take(rows))
        return track

    def _mark(self, axes: Axes) -> None:
        named = list(self._bands)[:: -(-len(self._bands) // _MOST_RANK_LABELS)]
        middles = [self._firsts[at] + (self._bands[at].count - 1) / 2 for at in named]
        ranks = [self._info.ranks[at] for at in named]
        axes.set_yticks(middles, [f"{each.rank}{'*' * (each.alignment == 'unaligned')}" for each in ranks])
        unaligned = any(each.alignment == "unaligned" for each in ranks)
        axes.set_ylabel(f"rank{' (* unaligned)' * unaligned}")
        for at in named[1:]:
            axes.axhline(self._firsts[at] - 0.5, color=INK, lw=0.6)


def tracks_of(info: Info, columns: Columns, every_sm: bool = False) -> Tracks:
    several = info.ranks and np.ptp(places(info, [columns.launch.min(), columns.launch.max()]))
    return _RankTracks(info, columns, every_sm) if several else Tracks(info.devices, columns, every_sm)
