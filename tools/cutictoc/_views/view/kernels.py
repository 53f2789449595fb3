"""The summary's kernels and regions as a page lists them, and their partners in a second capture."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from cutictoc._base.text import members, one_line, qualified
from cutictoc._data.info import Info, Launch, launch_labels
from cutictoc._native import KernelRow, Summary, SummaryRow


class Kernels:
    """Each row of `summary.kernels` is an *entry*. Those of one kernel on one device share a *layer* of tracks."""

    def __init__(self, info: Info, summary: Summary) -> None:
        self.entries = summary.kernels
        self._summary = summary
        self._siblings = Counter((each.device, each.kernel) for each in self.entries)
        keys = [*self._siblings, *((each.device, each.kernel) for each in info.launches)]
        self.layers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        labels = launch_labels(info)
        self._launches: dict[tuple[int, str, str | None], list[Launch]] = defaultdict(list)
        for each in info.launches:
            for label in (None, labels.get(each.id, "")):
                self._launches[each.device, each.kernel, label].append(each)

    def label(self, entry: KernelRow) -> str | None:
        """The label of the entry's launches, or None if the entry has all launches of its kernel."""
        return entry.label if self._siblings[entry.device, entry.kernel] > 1 and not entry.all_labels else None

    def launches(self, entry: KernelRow) -> list[Launch]:
        return self._launches[entry.device, entry.kernel, self.label(entry)]

    def named(self, name: str, device: int | None = None) -> list[int]:
        """The entries that a finding or a wait may mean by `name`, the most likely first."""
        found = [
            (qualified(each.name, self.label(each) or "") != name, number)
            for number, each in enumerate(self.entries)
            if device in (None, each.device) and name in (each.name, qualified(each.name, each.label))
        ]
        return [number for _, number in sorted(found)]

    def describe(self) -> list[dict[str, Any]]:
        """Returns each entry's figures, as `Entry` of web/data.d.ts has them."""
        rows: dict[tuple[bool, int, str, str], list[dict[str, Any]]] = defaultdict(list)
        for kept_only, found in ((False, self._summary.rows), (True, self._summary.kept_rows)):
            for row in found:
                rows[kept_only, row.device, row.kernel, row.label].append(_row(row))
        return [
            members(each)
            | {name: one_line(getattr(each, name)) for name in ("kernel", "name", "label")}
            | {
                "no_region": [{"role": one_line(rest.role), "share": rest.share} for rest in each.no_region],
                "rows": rows[each.kept_only, each.device, each.kernel, each.label],
                "layer": self.layers[each.device, each.kernel],
                "by_label": self.label(each) is not None,
            }
            for each in self.entries
        ]


def _row(row: SummaryRow) -> dict[str, Any]:
    return {
        "region": one_line(row.region),
        "role": one_line(row.role),
        "share": row.share,
        "samples": row.samples,
        "count": row.estimated_count,
        "total_ns": row.estimated_total_ns,
        "estimated": row.estimated_count != row.duration.count,
    } | {name: getattr(row.duration, name) for name in ("mean_ns", "p50_ns", "p99_ns", "max_ns")}


def partners(before: Sequence[KernelRow], after: Sequence[KernelRow], names: dict[str, str]) -> list[list[int | None]]:
    """Pairs the entries of two captures. `names` gives the kernels that `diff` compares one name."""
    pairs: list[list[int | None]] = [[number, None] for number in range(len(before))]
    left = dict(enumerate(after))
    # A label or a device may have changed, and so may the name of an only kernel.
    only = len({each.kernel for each in before}) == len({each.kernel for each in after}) == 1
    for size in (4, 3, 1) + (0,) * only:

        def key(entry: KernelRow, size: int = size) -> tuple[object, ...]:
            return (names.get(entry.kernel), entry.label, entry.kept_only, entry.device)[:size]

        waiting: dict[object, list[int]] = defaultdict(list)
        for number, entry in reversed(left.items()):
            waiting[key(entry)].append(number)
        for pair, entry in zip(pairs, before, strict=True):
            if pair[1] is None and waiting[key(entry)]:
                pair[1] = number = waiting[key(entry)].pop()
                del left[number]
    return [*pairs, *([None, number] for number in left)]
