"""Gives a region a name for each kernel and label that ran it, so that every view keeps those apart."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cutictoc._base.errors import UsageError
from cutictoc._base.text import qualified
from cutictoc._data.capture import Capture, columns_of, launch_groups, make_capture
from cutictoc._data.columns import Array
from cutictoc._data.info import Launch, ValueName
from cutictoc._data.key_runs import distinct_keys
from cutictoc._data.names import by_launch, for_rows
from cutictoc._native import KernelRow, Summary, SummaryRow

_MOST_SITES = 2**16


def _chosen_rows(summary: Summary) -> Iterator[tuple[SummaryRow, KernelRow, SummaryRow]]:
    """Yields the rows to show, each with its kernel's row, and a row that has the kernel and label of its samples.

    A row that covers every pass gives way to those of the kept samples only if it joins several of them.
    """
    kernels = {(each.device, each.kernel, each.label, each.kept_only): each for each in summary.kernels}
    kept = defaultdict(list)
    for row in summary.kept_rows:
        kept[row.device, row.role, row.region].append(row)
    rows = summary.rows
    exact = {(row.device, row.role, row.region, row.kernel) for row in rows}
    for row in rows:
        alike = kept[row.device, row.role, row.region]
        parts = [each for each in alike if each.kernel == row.kernel]
        if not row.kernel:
            parts += [each for each in alike if (row.device, row.role, row.region, each.kernel) not in exact]
        if len(parts) > 1:
            yield from ((each, kernels[each.device, each.kernel, each.label, True], each) for each in parts)
        else:
            yield row, kernels[row.device, row.kernel, row.label, False], parts[0] if parts else row


class Apart:
    def __init__(self, capture: Capture) -> None:
        summary = capture.summary()
        chosen = list(_chosen_rows(summary))
        short = {each.kernel: each.name for each in summary.kernels}
        users: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for _, _, row in chosen:
            users[row.region][row.kernel].add(row.label)
        self._names: dict[tuple[str, str, str], str] = {}
        for _, _, row in chosen:
            kernels = users[row.region]
            parts = [short[row.kernel] * (len(kernels) > 1), row.label * (len(kernels[row.kernel]) > 1)]
            self._names[row.kernel, row.label, row.region] = qualified(row.region, *parts)
        #: The summary's rows, each with its kernel's row and its name.
        self.rows = [(row, kernel, self._names[own.kernel, own.label, own.region]) for row, kernel, own in chosen]

        info = capture.info
        groups = launch_groups(capture)
        labels: dict[int, set[str]] = defaultdict(set)
        for group, label in zip(groups.tolist(), by_launch(info, "label"), strict=True):
            labels[group].add(label)
        # A group of launches with different labels has none.
        self._labels = {group: min(names) if len(names) == 1 else "" for group, names in labels.items()}
        self._group_of = dict(zip((each.id for each in info.launches), groups.tolist(), strict=True))
        is_renamed = any(name != region for (_, _, region), name in self._names.items())
        #: The same samples under those names. If any name has changed, it has no totals.
        self.capture = self._renamed(capture, groups) if is_renamed else capture

    def name(self, launch: Launch, region: str) -> str:
        return self._names.get((launch.kernel, self._labels[self._group_of[launch.id]], region), region)

    def _renamed(self, capture: Capture, groups: Array) -> Capture:
        info, columns = capture.info, columns_of(capture)
        a_launch = dict(zip(groups.tolist(), info.launches, strict=True))
        pairs, site = distinct_keys(for_rows(info, groups, columns.launch) * len(info.sites) + columns.site)
        plain = {name: region for (_, _, region), name in self._names.items()}
        index = {name: number for number, name in enumerate(plain)}
        if max(len(pairs), len(index)) > _MOST_SITES:
            raise UsageError("too many kernels and labels to plot; choose some with --kernel or --label")
        sites = []
        for group, number in (divmod(pair, len(info.sites)) for pair in pairs.tolist()):
            own = info.sites[number]
            sites.append(replace(own, region=index[self.name(a_launch[group], info.regions[own.region])]))
        value_names = [each for each in info.value_names if not each.region]
        value_names += [
            ValueName(name, each.value, each.name)
            for each in info.value_names
            for name, region in plain.items()
            if region == each.region
        ]
        info = replace(info, regions=list(index), sites=sites, value_names=value_names, totals=[], running=[])
        region = np.array([each.region for each in sites], dtype=np.uint16)[site]
        return make_capture(info, columns._replace(region=region, site=site.astype(np.uint16)))
