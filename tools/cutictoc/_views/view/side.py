"""All that a page holds of one capture, as `Side` of web/data.d.ts has it."""

import os
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from cutictoc._analysis.findings.finding import Finding
from cutictoc._analysis.findings.roles import is_barrier, is_waiting
from cutictoc._analysis.intervals import to_ticks
from cutictoc._analysis.report import report
from cutictoc._analysis.report.single import Report
from cutictoc._analysis.report.text import finding_text, gaps_remarks
from cutictoc._base.progress import progress
from cutictoc._base.text import counted, one_line
from cutictoc._data.capture import Capture, coverage_of
from cutictoc._data.info import Launch, Note, cycles_per_ns, launch_labels
from cutictoc._data.totals import loss_remarks
from cutictoc._native import lane_numbers
from cutictoc._views.launches import may_lack_launches, median_launch

from .kernels import Kernels
from .launches import Launches
from .packing import Tables, pack
from .places import Place, place_of
from .tracks import MOST_LEVELS, Layout, Part

_MOST_FINDINGS = 40
_MOST_THREADS = 8
#: A launch's weight is stored in these parts of one.
_WEIGHT_UNITS = 1024


class Side:
    def __init__(self, whole: Capture, filters: Mapping[str, Any], max_samples: int) -> None:
        self._report = report(whole, **filters)
        # The report on one process has filtered and summarised the capture already.
        self.capture = self._report._capture if isinstance(self._report, Report) else whole.filter(**filters)
        self._info = self.capture.info
        self._summary = self.capture.summary()
        self.kernels = Kernels(self._info, self._summary)
        self._coverage = coverage_of(self.capture)
        self._launches = Launches(self.capture)
        self._typical = [self._usual(self.kernels.launches(entry)) for entry in self.kernels.entries]
        self._by_id = {each.id: each for each in self._info.launches}
        self._findings = [(each, *self._locate(each)) for each in self._report.findings[:_MOST_FINDINGS]]

        typical = [launch.id for launch in self._typical if launch]
        named = [place.launch for _, _, place in self._findings if place]
        self._launches.keep_at_most(max_samples, [*typical[:1], *named, *typical])
        layers = self.kernels.layers
        self._layer = np.array([layers[each.device, each.kernel] for each in self._info.launches], dtype=np.int64)
        self._layout = Layout(self.capture, self._launches, self._layer)
        self.samples = self._layout.size
        self.left_out = len(self.capture) - self.samples
        self._parts = self._lay_out()

    @property
    def notes(self) -> list[Note]:
        """What the page lacks of the capture."""
        if not self.left_out:
            return []
        text = (
            f"The page has {self.samples:,} of {counted(len(self.capture), 'sample')}, those of "
            f"{self._launches.kept_text()}. The regions' figures and the findings cover all launches. "
            "--launch or --kernel chooses others, and --max-samples more."
        )
        return [Note("left_out", text)]

    def describe(self, tables: Tables) -> dict[str, Any]:
        info = self._info
        labels = list(dict.fromkeys(["", *(measure.label for measure in info.measures)]))
        entries = self.kernels.describe()
        for entry, launch in zip(entries, self._typical, strict=True):
            entry |= {"typical": None if launch is None else int(self._launches.place(launch.id)), "waits": []}
        for wait in self._report.waits:
            for number in self.kernels.named(wait.kernel):
                names = wait.role, wait.region, wait.on_role, wait.on_region
                entries[number]["waits"].append(list(map(one_line, names)))
        more = len(self._report.findings) - len(self._findings)
        remarks = [*map(str, self._report.load_waits), *gaps_remarks(self._report._with_gaps), *loss_remarks(info)]
        remarks += (note.text for note in self.notes)
        remarks += [f"`cutictoc report --json` has {counted(more, 'smaller finding')} too."] if more else []
        return {
            "samples": self.samples,
            "summary": str(self._summary),
            "remarks": list(map(one_line, remarks)),
            "regions": [
                {"name": one_line(name), "waits": is_waiting(name, ()), "barrier": is_barrier(name)}
                for name in info.regions
            ],
            "roles": list(map(one_line, info.roles)),
            "labels": list(map(one_line, labels)),
            "sites": [
                {"region": each.region, "has_value": each.has_value, "file": one_line(each.file), "line": each.line}
                for each in info.sites
            ],
            "value_names": [[one_line(each.region), each.value, one_line(each.name)] for each in info.value_names],
            "devices": [
                {"id": each.id, "name": one_line(each.name), "sm_count": each.sm_count, "rate": cycles_per_ns(each)}
                for each in info.devices
            ],
            "has_ranks": bool(info.ranks),
            "lacks_launches": may_lack_launches(info, self.kernels.entries),
            "units": self._layout.units,
            "launches": tables.add(pack(self._launch_columns(labels), rising=("id", "start"))),
            "entries": entries,
            "layers": [self._describe_layer(key, number, tables) for key, number in self.kernels.layers.items()],
            "findings": [self._describe_finding(*each) for each in self._findings],
        }

    def _usual(self, launches: list[Launch]) -> Launch | None:
        counts = self._launches.samples[self._launches.place(np.array([each.id for each in launches]))]
        chosen = [each for each, count in zip(launches, counts.tolist(), strict=True) if count] or launches
        return median_launch(chosen, self._coverage) if chosen else None

    def _locate(self, finding: Finding) -> tuple[int | None, Place | None]:
        """The finding's entry and its place, as far as the filters have left them."""
        for number in self.kernels.named(finding.kernel, finding.device):
            usual = self._typical[number]
            if finding.rank is not None:
                launches = self.kernels.launches(self.kernels.entries[number])
                ranks = self._launches.rank[self._launches.place(np.array([each.id for each in launches]))]
                usual = self._usual([each for each, rank in zip(launches, ranks, strict=True) if rank == finding.rank])
            return number, place_of(finding, self.capture, usual, self._by_id) if usual else None
        return None, None

    def _lay_out(self) -> dict[int, list[Part]]:
        parts: dict[int, list[Part]] = defaultdict(list)
        wanted = dict(enumerate(self._layout.parts()))
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
        try:
            with progress("laying out", len(wanted), "part") as advance:
                for number, part in enumerate(pool.map(self._layout.lay_out, (each for _, each in wanted.values()))):
                    parts[wanted[number][0]].append(part)
                    advance(1)
        finally:
            pool.shutdown(cancel_futures=True)
        return parts

    def _launch_columns(self, labels: list[str]) -> dict[str, Any]:
        launches, named = self._launches, launch_labels(self._info)
        number_of = {label: number for number, label in enumerate(labels)}
        start, end = to_ticks(launches.start_ns), to_ticks(launches.end_ns)
        return {
            "id": launches.id,
            "start": start,
            "duration": end - start,
            "missing": end - to_ticks(np.clip(launches.cut_ns, launches.start_ns, launches.end_ns)),
            "lane": lane_numbers(start, end),
            "layer": self._layer,
            "rank": launches.rank,
            "label": np.array([number_of[named.get(each, "")] for each in launches.id.tolist()]),
            "coverage": np.array([self._coverage[each] for each in launches.id.tolist()]),
            "weight": np.rint(launches.weight * _WEIGHT_UNITS),
        }

    def _describe_layer(self, key: tuple[int, str], number: int, tables: Tables) -> dict[str, Any]:
        parts = self._parts[number]
        roles = {row: role for part in parts for row, role in part.roles.items()}
        layer = {
            "device": key[0],
            "slots": self._slots(number),
            "rows": [
                {"warp": warp, "level": level, "token": level >= MOST_LEVELS, "role": role}
                for (warp, level), role in sorted(roles.items())
            ],
            "parts": [
                {"tracks": tables.add(part.tracks), "samples": [*map(tables.add, part.samples)]} for part in parts
            ],
            "last_block": max((int(part.blocks.id.max()) for part in parts), default=0),
        }
        if not parts:
            return layer | {"sites": []}
        site_ns = np.sum([part.site_ns for part in parts], axis=0)
        least, most = np.min([part.least for part in parts], axis=0), np.max([part.most for part in parts], axis=0)
        sites = [
            {"site": site, "total_ns": float(site_ns[site])}
            | {key: [least[at, site], most[at, site]] for at, key in enumerate(("duration", "iteration", "launch"))}
            for site in np.flatnonzero(np.isfinite(least[0])).tolist()
        ]
        return layer | {"sites": sites}

    def _slots(self, layer: int) -> int:
        return max((int(part.blocks.slot.max()) + 1 for part in self._parts[layer]), default=1)

    def _describe_finding(self, finding: Finding, entry: int | None, place: Place | None) -> dict[str, Any]:
        return {name: one_line(getattr(finding, name)) for name in ("code", "kernel", "region", "file")} | {
            "text": one_line(finding_text(finding)),
            "line": finding.line,
            "stake_ns": finding.stake_ns,
            "share": finding.share,
            "rank": finding.rank,
            "entry": entry,
            "place": place and self._describe_place(place),
        }

    def _describe_place(self, place: Place) -> dict[str, Any]:
        launch = int(self._launches.place(place.launch))
        time_ns, rows, pin = place.time_ns, None, None
        layer = int(self._layer[launch])
        for blocks in (part.blocks for part in self._parts[layer] if place.block is not None):
            for row in np.flatnonzero((blocks.launch == launch) & (blocks.id == place.block))[:1].tolist():
                unit, slot, slots = int(blocks.unit[row]), int(blocks.slot[row]), self._slots(layer)
                rows = [unit + slot / slots, unit + (slot + 1) / slots]
                time_ns = time_ns or (float(blocks.start_ns[row]), float(blocks.end_ns[row]))
                pin = place.pin and [unit, place.block, *place.pin]
        return {"launch": launch, "time": time_ns, "rows": rows, "ranges": place.ranges, "pin": pin}
