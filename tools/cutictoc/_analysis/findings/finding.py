"""A finding, and the words that all kinds share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutictoc._analysis.kernel import Kernel
from cutictoc._analysis.kernel_totals import KernelTotals
from cutictoc._data.columns import Array
from cutictoc._data.info import value_name

#: Less of a kernel's time than this is not worth a finding.
LEAST_SHARE = 0.05


@dataclass(frozen=True)
class Gain:
    """The range of the time that a change would save, as parts of the kernel's time."""

    low: float
    high: float

    def __str__(self) -> str:
        low, high = f"{self.low:.0%}", f"{self.high:.0%}"
        return high if low == high else f"{low} to {high}"


@dataclass(frozen=True)
class Finding:
    code: str  # stable, for scripts
    kernel: str
    device: int
    region: str
    file: str
    line: int
    stake_ns: float  # an estimate of the time that mending it would save, over all launches
    share: float  # `stake_ns` as a part of the kernel's time
    text: str
    figures: dict[str, Any]
    rank: int | None = None  # set in a report on several ranks
    gain: Gain | None = None  # only for the kinds whose estimates have been checked against mended kernels


def finding(kernel: Kernel | KernelTotals, code: str, site: int, share: float, text: str, **figures: Any) -> Finding:
    where = kernel.info.sites[site]
    share = min(float(share), 1.0)
    return Finding(
        code=code,
        kernel=kernel.name,
        device=kernel.device.id,
        region=region_name(kernel, site),
        file=where.file,
        line=where.line,
        stake_ns=share * kernel.time_ns,
        share=share,
        text=text,
        figures={name: np.asarray(figure).tolist() for name, figure in figures.items()},
    )


def region_name(kernel: Kernel | KernelTotals, site: int) -> str:
    return kernel.info.regions[kernel.info.sites[site].region]


def heaviest_site(kernel: Kernel | KernelTotals, region: int | None = None) -> int:
    """The site with the most self time, of one region or of all."""
    sites = [site for site in np.flatnonzero(kernel.count) if region in (None, kernel.info.sites[site].region)]
    return int(max(sites, key=lambda site: kernel.site_self_ns[site]))


def value_label(kernel: Kernel, region: str, value: int) -> str:
    name = value_name(kernel.info, region, value)
    return str(value) if name is None else f"{value} ({name})"


def some(noun: str, items: Sequence[object] | Array, most: int = 4) -> str:
    """ "block 3", or "blocks 3, 5, 8, 9 and 20 more"."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return f"{noun}{'' if len(items) == 1 else 's'} {', '.join(map(str, items[:most]))}{rest}"
