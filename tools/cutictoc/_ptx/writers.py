"""The PTX with which one cursor begins, records a pass and ends. kernels/pasted/ has the pieces that it is made of."""

from collections.abc import Sequence
from dataclasses import dataclass

from .pieces import Pieces


def declarations(pieces: Pieces, regions: int) -> list[str]:
    """The registers in which the pieces keep a cursor."""
    counters = pieces.counter_counts[-1]
    return [
        ".reg .pred cutictoc_skips, cutictoc_has_room;",
        ".reg .b32 cutictoc_drawn, cutictoc_flags, cutictoc_next, cutictoc_limit, cutictoc_epoch;",
        f".reg .b32 cutictoc_sums<{counters}>, cutictoc_longest<{counters}>;",
        ".reg .b32 cutictoc_own_end, cutictoc_own_cycles, cutictoc_own_timer, cutictoc_own_highs, cutictoc_turn;",
        ".reg .b32 cutictoc_cells, cutictoc_passes;",
        f".reg .b64 cutictoc_kernel, cutictoc_clock, cutictoc_timer, cutictoc_lap, cutictoc_site<{counters}>;",
        f".reg .b64 cutictoc_start<{regions}>;",
    ]


@dataclass
class Writer:
    """Records each pass as it ends, as the macros do."""

    pieces: Pieces
    #: The symbols of the cursor's site, and of its regions' sites.
    cursor: str
    sites: Sequence[str]

    def begin(self) -> list[str]:
        empty = (f"mov.b32 cutictoc_sums{n}, 0; mov.b32 cutictoc_longest{n}, 0;" for n in range(len(self.sites)))
        return [*self._with_sites("begin"), *empty]

    def add_pass(self, index: int, start: str) -> list[str]:
        """The pass of a region from the register `start` to the last reading."""
        operands = {name: f"cutictoc_{name}{index}" for name in ("site", "sums", "longest")}
        piece = self.pieces.paste("record", operands | {"index": str(index), "start": start})
        return [*self._addresses([index]), piece]

    def end(self) -> list[str]:
        return self._with_sites(f"end_{next(n for n in self.pieces.counter_counts if n >= len(self.sites))}")

    def _addresses(self, indices: Sequence[int]) -> list[str]:
        sites = (f"cvta.global.u64 cutictoc_site{index}, {self.sites[index]};" for index in indices)
        return [f"cvta.global.u64 cutictoc_kernel, {self.cursor};", *sites]

    def _with_sites(self, piece: str) -> list[str]:
        """A piece that may look at all the regions."""
        count = len(self.sites)
        unused = range(count, self.pieces.counter_counts[-1])
        operands = {f"{name}{index}": "0" for name in ("site", "sums", "longest") for index in unused}
        return [*self._addresses(range(count)), self.pieces.paste(piece, operands | {"count": str(count)})]


@dataclass
class BatchWriter(Writer):
    """Gives each pass to a lane, and records a batch of them at a time."""

    #: As in `Cursor`.
    room: int
    #: Whether every warp does some of the beginning's work at once, before the draw says if it records.
    looks_ahead: bool

    def begin(self) -> list[str]:
        ahead = self._with_sites("look_ahead") if self.looks_ahead else ["mov.b32 cutictoc_cells, -1;"]
        return [*ahead, *self._with_sites("begin_batches"), self.new_batch()]

    def add_pass(self, index: int, start: str) -> list[str]:
        return [self.pieces.paste("add_to_batch", {"index": str(index), "start": start})]

    def end(self) -> list[str]:
        return self._with_sites("last_batch")

    def check_room(self, coming: int) -> str:
        """Sets `cutictoc_has_room` to whether the batch will have room after the `coming` passes."""
        return self.pieces.paste("check_room", {"count": str(self.room + coming)})

    def record_batch(self) -> list[str]:
        return self._with_sites("record_batch")

    def new_batch(self) -> str:
        return self.pieces.paste("new_batch")
