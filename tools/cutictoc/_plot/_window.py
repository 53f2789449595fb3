"""The stretch of time that the timeline and the pipeline show."""

from typing import NamedTuple

from .._errors import UsageError
from .._text import duration


class Window(NamedTuple):
    from_ns: float | None = None
    to_ns: float | None = None

    def within(self, length_ns: float) -> tuple[float, float]:
        """Its start and end on an axis that runs from 0 to `length_ns`."""
        start, end = max(self.from_ns or 0, 0), length_ns if self.to_ns is None else min(self.to_ns, length_ns)
        if not start < end:
            given = zip(("from", "to"), self, strict=True)
            asked = " ".join(f"{word} {duration(time)}" for word, time in given if time is not None)
            raise UsageError(f"nothing to draw {asked}: this view's time runs from 0 to {duration(length_ns)}")
        return start, end
