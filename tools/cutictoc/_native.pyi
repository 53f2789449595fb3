# The module that tools/bindings/ builds.

from collections.abc import Callable, Sequence
from os import PathLike

from ._columns import Array, Columns

FORMAT_VERSION: int
DEFAULT_MAX_SLICES: int

def throttled(nominal_hz: float, measured_hz: float, /) -> bool: ...

class Metadata:
    @staticmethod
    def from_json(text: str, /) -> Metadata: ...
    @staticmethod
    def from_batches(facts: str, launches: Sequence[bytes], measures: Sequence[bytes], /) -> Metadata: ...
    def to_json(self) -> str: ...

class Statistics:
    count: int
    sum_ns: float
    min_ns: float
    max_ns: float
    mean_ns: float
    stddev_ns: float
    p10_ns: float
    p50_ns: float
    p90_ns: float
    p99_ns: float
    p999_ns: float

class SummaryRow:
    region: str
    role: str
    device: int
    share: float | None
    duration: Statistics
    bare_count: int
    unknown_iterations: int
    estimated_count: float
    estimated_total_ns: float

class MeasureRow:
    label: str
    calls: int
    empty_calls: int
    event_ns: float | None
    span_ns: float | None
    outside_ns: float | None

class Summary:
    @property
    def rows(self) -> list[SummaryRow]: ...
    @property
    def measures(self) -> list[MeasureRow]: ...
    def _merged(self, other: Summary, /) -> Summary: ...

class RunStatistics:
    def add(self, part: Metadata, columns: Columns, /) -> None: ...
    def summarize(self, whole: Metadata, /) -> Summary: ...

class TraceResult:
    slices: int
    left_out: int
    measures: int
    bytes: int
    offset_ns: int
    note: str

class Capture:
    def __init__(self, metadata: Metadata, columns: Columns, /) -> None: ...
    def summary(self) -> Summary: ...
    def statistics(self, keys: Sequence[str], /) -> dict[str, Array]: ...
    def trace(
        self,
        path: str | PathLike[str],
        json: bool,
        by_role: bool,
        from_ns: float | None,
        to_ns: float | None,
        max_slices: int,
        advance: Callable[[int], object],
        /,
    ) -> TraceResult: ...
    def save(self, path: str | PathLike[str], /) -> None: ...
