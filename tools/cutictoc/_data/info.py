"""What a capture knows besides its samples.

These classes give types to the JSON that the C++ library writes. host/io/fields.hpp lists the fields,
include/cutictoc/capture_info.hpp and host/model/file_info.hpp explain them, and tests/python/test_fields.py fails if
the names, types or defaults here differ.
"""

import dataclasses
import gc
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_type_hints

from cutictoc import _native

CPU_DEVICE = -1
METADATA_KEY = b"cutictoc"
#: The member of the metadata that says how many rows were saved with it.
SAMPLE_COUNT = "sample_count"

_Record = TypeVar("_Record")


@dataclass(frozen=True)
class Site:
    region: int
    kind: Literal["region", "mark", "token", "timer"] = "region"
    bare: bool = False
    has_value: bool = False
    file: str = ""
    line: int = 0
    function: str = ""
    batched: bool = False


@dataclass(frozen=True)
class Losses:
    overflowed: int = 0
    no_ring: int = 0
    exact: bool = True
    needed_bytes: int = 0
    needed_regions_per_warp: int = 0

    @property
    def total(self) -> int:
        return self.overflowed + self.no_ring


@dataclass(frozen=True)
class Device:
    id: int
    name: str = ""
    sm_count: int = 0
    model: Literal["measured", "nominal"] = "measured"
    nominal_hz: float = 0
    measured_hz: float = 0
    timer_step_ns: float = 0
    fit_error_ns: float = 0
    host_error_ns: float = 0
    empty_region_cycles: float = 0
    probe_cycles: float = 0
    bare_probe_cycles: float = 0
    losses: Losses = Losses()
    compute_capability: int = 0

    @property
    def throttled(self) -> bool:
        return _native.throttled(self.nominal_hz, self.measured_hz)


@dataclass(frozen=True)
class RoleTime:
    role: int
    warps: int
    lifetime_ns: float


@dataclass(frozen=True)
class Launch:
    id: int
    device: int
    kernel: str = ""
    measure: int | None = None
    start_ns: float = 0
    end_ns: float = 0
    roles: list[RoleTime] = field(default_factory=list)
    one_block_in: int = 1
    grid: list[int] = field(default_factory=lambda: [0, 0, 0])
    block: list[int] = field(default_factory=lambda: [0, 0, 0])
    registers: int = 0
    occupancy: float = 0


@dataclass(frozen=True)
class RegionTotal:
    region: int
    is_mark: bool = False
    count: int = 0
    total_ns: float = 0
    max_ns: float = 0
    lanes: int = 0
    estimated_count: float = 0
    estimated_total_ns: float = 0


@dataclass(frozen=True)
class KernelTotal:
    device: int = CPU_DEVICE
    rank: int | None = None
    kernel: str = ""
    role: int = 0
    warps: int = 0
    estimated_lifetime_ns: float = 0
    regions: list[RegionTotal] = field(default_factory=list)


@dataclass(frozen=True)
class Measure:
    id: int
    label: str
    device: int
    start_ns: float = 0
    end_ns: float = 0
    event_ns: float | None = None
    span_ns: float | None = None


@dataclass(frozen=True)
class Note:
    code: str
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class ValueName:
    region: str
    value: int
    name: str


@dataclass(frozen=True)
class Sampling:
    one_block_in: int = 0
    one_launch_in: int = 1
    blocks: list[int] = field(default_factory=list)
    warps: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class RunningWarp:
    device: int = 0
    launch: int = 0
    block: int = 0
    warp: int = 0
    sm: int = 0
    role: int = 0
    site: int | None = None
    inside: bool = False
    for_ns: float = 0
    batched: bool = False


@dataclass(frozen=True)
class Rank:
    rank: int
    host: str = ""
    pid: int = 0
    origin_steady_ns: int = 0
    origin_unix_ns: int = 0
    alignment: Literal["unaligned", "steady_clock", "barrier", "mark"] = "unaligned"
    error_ns: float | None = None
    first_launch: int = 0
    first_measure: int = 0
    devices: list[Device] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)


@dataclass(frozen=True)
class Binary:
    path: str = ""
    bytes: int = 0
    modified_ns: int = 0


@dataclass(frozen=True)
class Source:
    path: str = ""
    text: str = ""


@dataclass(frozen=True)
class LineSpan:
    function: str = ""
    region: str = ""
    file: str = ""
    first_line: int = 0
    last_line: int = 0


@dataclass(frozen=True, repr=False)
class Info:
    host: str = ""
    pid: int = 0
    rank: int | None = None
    world_size: int | None = None
    origin_steady_ns: int = 0
    origin_unix_ns: int = 0
    regions: list[str] = field(default_factory=list)
    roles: list[str] = field(default_factory=lambda: [""])
    sites: list[Site] = field(default_factory=list)
    devices: list[Device] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)
    measures: list[Measure] = field(default_factory=list)
    value_names: list[ValueName] = field(default_factory=list)
    sampling: Sampling = field(default_factory=Sampling)
    streamed: bool = False
    thinned: bool = False
    cut_launches: list[int] = field(default_factory=list)
    running: list[RunningWarp] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    ranks: list[Rank] = field(default_factory=list)
    totals: list[KernelTotal] = field(default_factory=list)
    binaries: list[Binary] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    line_spans: list[LineSpan] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"Info(host={self.host!r}, regions={self.regions!r}, launches=<{len(self.launches)}>, ...)"


@cache
def _nested_records(kind: type) -> dict[str, type]:
    """The fields of a dataclass that hold another dataclass, or a list of them, each with that class."""
    held = {name: (get_args(hint) or (hint,))[0] for name, hint in get_type_hints(kind).items()}
    return {name: inner for name, inner in held.items() if isinstance(inner, type) and dataclasses.is_dataclass(inner)}


def _build(kind: type[_Record], data: dict[str, Any]) -> _Record:
    """`data` comes from C++, so it has every field, and a field that `kind` lacks raises a `TypeError`."""
    record_type: type = kind
    for name, inner in _nested_records(record_type).items():
        held = data[name]
        data[name] = [_build(inner, item) for item in held] if isinstance(held, list) else _build(inner, held)
    return kind(**data)


def info_from_native(metadata: _native.Metadata) -> Info:
    fields = json.loads(metadata.short_fields_json()) | {"launches": [], "measures": []}
    del fields["format_version"]
    # These objects have no cycles, and the collector would go through all of them again and again as they are made.
    collecting = gc.isenabled()
    gc.disable()
    try:
        lists = metadata.long_lists({"launches": Launch, "roles": RoleTime, "measures": Measure})
    finally:
        if collecting:
            gc.enable()
    return dataclasses.replace(_build(Info, fields), **lists)


def info_to_json(info: Info, **further: object) -> str:
    return json.dumps({"format_version": _native.FORMAT_VERSION, **vars(info), **further}, default=vars)


def join_devices(devices: Iterable[Device]) -> list[Device]:
    """One device for each id, by rising id. The rule is that of host/model/joined_devices.hpp."""
    joined = _native.join_devices(json.dumps(sorted(devices, key=lambda device: device.id), default=vars))
    return [_build(Device, fields) for fields in json.loads(joined)]


def cycles_per_ns(device: Device) -> float:
    return (device.measured_hz or device.nominal_hz or 1e9) / 1e9


def sampling_weight(info: Info, device: int) -> float:
    """How many passes of a device each recorded one stands for by the option `sampling`."""
    return (
        1.0
        if device == CPU_DEVICE
        else _native.sampling_weight(info.sampling.one_block_in, info.sampling.one_launch_in)
    )


def launch_weights(info: Info) -> list[float]:
    """How many passes a sample of each of `info.launches` stands for, by its draw and the option `sampling`."""
    sampled = {device.id: sampling_weight(info, device.id) for device in info.devices}
    return [launch.one_block_in * sampled.get(launch.device, 1.0) for launch in info.launches]


def launch_labels(info: Info) -> dict[int, str]:
    """The label of each launch that was made under a `measure` or a `label`, by the launch's id."""
    labels = {measure.id: measure.label for measure in info.measures}
    return {launch.id: labels[launch.measure] for launch in info.launches if launch.measure in labels}


def value_name(info: Info, region: str, value: int) -> str | None:
    """The name given to that value of that region, or else to that value of every region."""
    names = {entry.region: entry.name for entry in info.value_names if entry.value == value}
    return names.get(region, names.get(""))


def with_note(info: Info, note: Note) -> Info:
    return info if note in info.notes else dataclasses.replace(info, notes=[*info.notes, note])
