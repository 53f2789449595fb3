# The module that tools/bindings/ builds.

from collections.abc import Callable, Sequence
from enum import Enum
from os import PathLike
from pathlib import Path

from ._data.columns import Array, Columns

FORMAT_VERSION: int
DEFAULT_MAX_SLICES: int

def any_library_has_kernels() -> bool: ...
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
    @property
    def _has_caveats(self) -> bool: ...
    def _merged(self, other: Summary, /) -> Summary: ...
    def _repr_html_(self) -> str: ...

class RunStatistics:
    def add(self, part: Metadata, columns: Columns, /) -> None: ...
    def summarize(self, whole: Metadata, /) -> Summary: ...

class TraceResult:
    slices: int
    left_out: int
    bytes: int
    offset_ns: int
    note: str

class Capture:
    def __init__(self, metadata: Metadata, columns: Columns, loaded: bool, /) -> None: ...
    @property
    def loaded(self) -> bool: ...
    def metadata(self) -> Metadata: ...
    def path_for(self, path: str | PathLike[str], /) -> Path: ...
    def columns(self) -> list[Array]: ...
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
    def save(self, path: str | PathLike[str], /) -> Path: ...

class Keep(Enum):
    latest = 0
    first = 1

class Clock(Enum):
    measured = 0
    nominal = 1

class Memory(Enum):
    device = 0
    host = 1

class ProfilerOptions:
    bytes: int | None
    regions_per_warp: int | None
    keep: Keep
    clock: Clock
    devices: list[int]
    memory: Memory
    one_block_in: int
    one_launch_in: int
    blocks: list[int]
    warps: list[int]
    def add_grouping(self, keys: Sequence[str], /) -> None: ...
    def set_streaming(self, path: str, /) -> None: ...
    def set_watchdog(self, seconds: float, path: str, /) -> None: ...

class Profiler:
    def __init__(self, options: ProfilerOptions, /) -> None: ...
    def release(self) -> None: ...
    def has_gpu(self) -> bool: ...
    def begin(self, label: str, stream: int, with_events: bool, /) -> int: ...
    def end(self, span: int, /) -> None: ...
    def abandon(self, span: int, /) -> None: ...
    def pause(self, stream: int, /) -> None: ...
    def resume(self, stream: int, /) -> None: ...
    def name_value(self, region: str, value: int, name: str, /) -> None: ...
    def attach(self, handle: int, is_library: bool, /) -> None: ...
    def detach(self, handle: int, is_library: bool, /) -> None: ...
    def collect(self) -> Capture: ...
    def snapshot(self, max_regions: int | None, /) -> Capture: ...
    def summary(self) -> Summary: ...
    def flush(self) -> None: ...
    def close(self) -> None: ...
