"""A comparison, and how it prints."""

import dataclasses
from typing import Any, Literal

from cutictoc._base.errors import require_one_of
from cutictoc._base.table import table
from cutictoc._base.text import counted, one_line, qualified
from cutictoc._data.info import Note
from cutictoc._native import time_text

_MOST_ROWS = 30

Gate = Literal["regions", "kernels"]
Verdict = Literal["slower", "faster", "same", "unclear", "too few launches", "only before", "only after"]


@dataclasses.dataclass(frozen=True)
class Side:
    """One region in one capture."""

    launches: int  # or a timer's intervals
    samples: int
    mean: float  # of the launches' means, or by the totals where samples were lost; in the comparison's unit
    stddev: float  # between launches
    timer: bool = False
    passes_per_launch: float | None = None  # with those of the blocks that were not drawn; None if unknown


@dataclasses.dataclass(frozen=True)
class Change:
    name: str  # of a region or a kernel
    part: str  # the kernel and the label, each only where there are several
    before: Side | None
    after: Side | None
    change: float | None  # 0.1 is 10% slower
    low: float | None
    high: float | None
    verdict: Verdict

    @property
    def _title(self) -> str:
        return qualified(self.name, self.part)


@dataclasses.dataclass(frozen=True, repr=False)
class Diff:
    """What `cutictoc.diff` gives. It prints as the command does."""

    unit: Literal["ns", "cycles"]
    confidence: float  # that all the regions' intervals hold together, and likewise the kernels'
    regions: list[Change]
    kernels: list[Change]  # of a launch from start to end, whatever part of it the filters keep
    notes: list[Note]

    def above(self, limit: float, *, gate: Gate = "regions") -> list[Change]:
        """The regions, or kernels, that are more than `limit` slower with confidence: 0.05 for 5%."""
        return [each for each in self._gated(gate) if each.low is not None and each.low > limit]

    def undecided(self, limit: float, *, gate: Gate = "regions") -> list[Change]:
        """The regions, or kernels, of both captures that may or may not be more than `limit` slower."""
        return [
            each
            for each in self._gated(gate)
            if each.before and each.after
            if each.low is None or each.high is None or each.low <= limit < each.high
        ]

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def __repr__(self) -> str:
        tables = [self._table("region", self.regions), *([self._table("kernel", self.kernels)] if self.kernels else [])]
        return "\n".join(["\n\n".join(tables), *(f"Note: {one_line(note.text)}" for note in self.notes)])

    def _gated(self, gate: Gate) -> list[Change]:
        require_one_of("gate", gate, ("regions", "kernels"))
        return self.regions if gate == "regions" else self.kernels

    def _header(self, title: str) -> list[str]:
        return [title, "before", "after", "change", f"{100 * self.confidence:g}% interval", "launches", "verdict"]

    def _cells(self, each: Change) -> list[str]:
        def mean(side: Side | None) -> str:
            return "-" if side is None else time_text(side.mean) if self.unit == "ns" else f"{side.mean:,.0f} cycles"

        return [
            one_line(each._title),
            mean(each.before),
            mean(each.after),
            "-" if each.change is None else f"{each.change:+.1%}",
            "-" if each.low is None else f"{each.low:+.1%} to {each.high:+.1%}",
            ", ".join(f"{side.launches if side else 0:,}" for side in (each.before, each.after)),
            each.verdict,
        ]

    def _table(self, title: str, changes: list[Change]) -> str:
        # A long table keeps what changed, and then what is largest.
        places = sorted(range(len(changes)), key=lambda place: changes[place].verdict not in ("slower", "faster"))
        rows = [self._cells(changes[place]) for place in sorted(places[:_MOST_ROWS])]
        rest = f"\n--json has {counted(len(changes) - len(rows), 'more row')}." if len(changes) > len(rows) else ""
        return table(self._header(title), rows, "<>>>>><") + rest
