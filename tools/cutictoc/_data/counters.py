"""The hardware counters that `cutictoc explain` keeps with a capture.

They lie in the Arrow schema's metadata under a key of their own, which the C++ library and earlier releases pass over.
"""

import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from cutictoc._base.errors import FormatError
from cutictoc._base.output import replacing

COUNTERS_KEY = b"cutictoc.counters"
_FILE_MAGIC = b"ARROW1\0\0"


class Counted(NamedTuple):
    """One instruction of the user's code, with its counts over all warps of one launch."""

    address: int
    text: str
    kind: str  # as `cutictoc check` names kinds of work
    region: str  # the innermost, or empty
    file: str
    line: int  # without -lineinfo, that of the region; zero if there is none
    executed: int
    lanes: int  # summed over the executions, as is `working_lanes`
    working_lanes: int  # without those that a predicate switches off
    access_bytes: int  # of one lane; zero unless it accesses memory
    sectors: int  # of global memory
    ideal_sectors: int
    wavefronts: int  # of shared memory
    ideal_wavefronts: int
    stalls: dict[str, int]  # the samples of warps that waited here or for this instruction, by their reason


@dataclass(frozen=True)
class KernelCounters:
    """One launch of a kernel, as Nsight Compute measured it."""

    kernel: str  # as the capture's launches name it
    arch: str
    #: The next five are zero or empty if Nsight Compute's report lacks them.
    grid: list[int]
    block: list[int]
    duration_ns: float
    dram_read_bytes: float
    usage: dict[str, float]  # how busy each unit was, as a part of its peak
    instructions: list[Counted]


def counters_metadata(counters: Sequence[KernelCounters]) -> dict[bytes, bytes]:
    return {COUNTERS_KEY: json.dumps(counters, default=vars, separators=(",", ":")).encode()} if counters else {}


def read_counters(schema: pa.Schema) -> tuple[KernelCounters, ...]:
    try:
        return tuple(map(_kernel, json.loads(schema.metadata.get(COUNTERS_KEY, "[]"))))
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        raise FormatError(f"its hardware counters are damaged: {error}") from None


def _kernel(stored: dict[str, Any]) -> KernelCounters:
    """A later release may add members, which are passed over."""
    return KernelCounters(
        str(stored["kernel"]),
        str(stored["arch"]),
        list(map(int, stored["grid"])),
        list(map(int, stored["block"])),
        float(stored["duration_ns"]),
        float(stored["dram_read_bytes"]),
        {unit: float(part) for unit, part in dict(stored["usage"]).items()},
        list(map(_instruction, stored["instructions"])),
    )


def _instruction(row: list[Any]) -> Counted:
    *plain, stalls = row[: len(Counted._fields)]
    members = (kind(each) for kind, each in zip(Counted.__annotations__.values(), plain, strict=False))
    return Counted._make([*members, {reason: int(count) for reason, count in dict(stalls).items()}])


def copy_with_counters(
    source: str | os.PathLike[str], target: str | os.PathLike[str], counters: Sequence[KernelCounters]
) -> None:
    """Copies a capture file, perhaps onto itself, with these counters. The batches are copied byte for byte."""
    with open(source, "rb") as old, replacing(target) as new:
        if old.read(len(_FILE_MAGIC)) != _FILE_MAGIC:
            old.seek(0)
        schema = pa.ipc.read_schema(pa.ipc.read_message(old))
        others = {key: value for key, value in schema.metadata.items() if key != COUNTERS_KEY}
        new.write(schema.with_metadata(others | counters_metadata(counters)).serialize())
        shutil.copyfileobj(old, new)
