"""The stretch of time that the timeline and the pipeline show."""

import math
from typing import NamedTuple

from cutictoc._base.errors import UsageError
from cutictoc._native import time_text


class Zoom(NamedTuple):
    start_ns: float = 0
    end_ns: float = math.inf

    def within(self, length_ns: float) -> tuple[float, float]:
        """The zoom's start and end on an axis that runs from 0 to `length_ns`."""
        start, end = max(self.start_ns, 0), min(self.end_ns, length_ns)
        if not start < end:
            asked = f"from {time_text(start)}" + (f" to {time_text(self.end_ns)}" if self.end_ns < math.inf else "")
            raise UsageError(f"nothing to draw {asked}: this view's time runs from 0 to {time_text(length_ns)}")
        return start, end
