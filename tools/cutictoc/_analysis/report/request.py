"""What a report is asked for."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from cutictoc._base.errors import UsageError
from cutictoc._data.select import Choice, as_keys, as_list

#: A value, or a region and a value, to its name.
Names = Mapping[int | tuple[str, int], str]


def _pair(regions: Sequence[str]) -> tuple[str, str]:
    if isinstance(regions, str) or len(regions) != 2:
        raise UsageError(f"overlaps takes a list of pairs, such as [('load', 'math')]; {regions!r} is no pair")
    return regions[0], regions[1]


class Request(NamedTuple):
    """The arguments of `report`, each in one form."""

    keys: tuple[str, ...] | None
    names: dict[tuple[str, int], str]
    waits: list[str]
    pairs: list[tuple[str, str]] | None  # None leaves the choice to the report
    filters: dict[str, Choice]

    @classmethod
    def of(
        cls,
        by: str | Iterable[str] | None,
        names: Names | None,
        waits: Iterable[str],
        overlaps: Iterable[Sequence[str]],
        filters: Mapping[str, Choice | None],
    ) -> "Request":
        return cls(
            None if by is None else as_keys(by),
            {key if isinstance(key, tuple) else ("", key): name for key, name in (names or {}).items()},
            [waits] if isinstance(waits, str) else list(waits),
            list(map(_pair, overlaps)) or None,
            {key: as_list(choice) for key, choice in filters.items() if choice is not None},
        )

    def regions(self) -> list[str]:
        """The regions that the request names, other than in a filter."""
        paired = (region for pair in self.pairs or () for region in pair)
        return [*self.waits, *paired, *(region for region, _ in self.names if region)]
