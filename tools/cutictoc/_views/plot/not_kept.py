"""The times in which a view cannot tell idle warps from warps whose samples are missing."""

from collections.abc import Sequence

import numpy as np

from cutictoc._data.capture import Coverage
from cutictoc._data.columns import Array
from cutictoc._data.info import Launch
from cutictoc._views.launches import may_lack_launches

from .style import NOT_KEPT
from .subject import Subject


class NotKept:
    def __init__(self, subject: Subject, launches: Sequence[Launch]) -> None:
        #: The launches that lack samples.
        self.launches = [each for each in launches if subject.coverage[each.id] != Coverage.WHOLE]
        self._everywhere = len(launches) > 1 and may_lack_launches(
            subject.info, (row.kernel for row in subject.all_rows)
        )
        lost = any(subject.coverage[each.id] == Coverage.GAPS for each in self.launches)
        name = "not kept, or idle" if lost or self._everywhere else "not recorded, or idle"
        if subject.is_filtered and not any(device.losses.total for device in subject.info.devices):
            name = "filtered out, or idle"
        #: The legend's entry, if it needs one.
        self.legend = [(name, NOT_KEPT)] if self.launches or self._everywhere else []

    def pixels(self, from_ns: float, to_ns: float, count: int) -> Array:
        """Whether each of `count` equal parts of that time touches such a time."""
        steps = np.zeros(count + 1, dtype=np.int64)
        times = np.array([(each.start_ns, each.end_ns) for each in self.launches]).reshape(-1, 2)
        first, last = ((times - from_ns) * count / (to_ns - from_ns)).clip(0, count).T
        np.add.at(steps, np.floor(first).astype(np.int64), 1)
        np.add.at(steps, np.ceil(last).astype(np.int64), -1)
        touched: Array = (steps.cumsum()[:-1] > 0) | self._everywhere
        return touched
