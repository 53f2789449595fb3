"""A kernel's hardware counters, as `Counters` of web/data.d.ts has them."""

from collections.abc import Sequence
from typing import Any

from cutictoc._analysis.counted import CounterSum, counter_cells, grouped, samples, summed
from cutictoc._base.text import one_line
from cutictoc._data.counters import Counted, KernelCounters

#: A line gets a remark from this many times the ideal, or at this few lanes.
_NOTABLE_RATIO = 1.25
_FEW_LANES = 24
#: A smaller part of the stall samples is not worth a remark on its reasons.
_NOTABLE_SHARE = 0.05


def describe_counters(counters: KernelCounters, *, with_code: bool) -> dict[str, Any]:
    total = samples(counters.instructions)

    def figures(group: Sequence[Counted]) -> dict[str, Any]:
        found = summed(group, total)
        return {"share": found.share, "cells": list(map(one_line, counter_cells(found).values()))}

    regions = [
        figures(group)
        | {
            "region": one_line(region),
            "code": [figures([each]) | {"text": one_line(each.text), "line": each.line} for each in group if with_code],
        }
        for region, group in grouped(counters.instructions, lambda each: each.region).items()
    ]
    lines = [
        figures(group) | {"file": one_line(file), "line": line, "remark": one_line(_remark(summed(group, total)))}
        for (file, line), group in grouped(counters.instructions, lambda each: (each.file, each.line)).items()
    ]
    titles = list(counter_cells(summed(counters.instructions, total))) if counters.instructions else []
    return {"kernel": one_line(counters.kernel), "titles": titles, "regions": regions, "lines": lines}


def _remark(found: CounterSum) -> str:
    cells = counter_cells(found)
    remarks = {
        f"sectors {cells['sectors']}": found.sectors > _NOTABLE_RATIO * found.ideal_sectors,
        f"banks {cells['banks']}": found.wavefronts > _NOTABLE_RATIO * found.ideal_wavefronts,
        f"{cells['lanes']} lanes": found.lanes <= _FEW_LANES and found.share >= _NOTABLE_SHARE,
        cells["main reasons"]: found.share >= _NOTABLE_SHARE,
    }
    return "; ".join(text for text, applies in remarks.items() if applies and text)
