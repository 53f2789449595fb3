"""Measures how much the pasted probes slow the kernels that a function launches."""

import ctypes
import statistics
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from ctypes import c_void_p

from cutictoc._languages import driver, probing

#: Launches in a row, so that the host's share of the time is hidden behind all but the first.
_BURST = 4


def slowdown(launch: Callable[[], object], stream: int, repeats: int) -> float:
    """The median, over pairs of bursts, of the time with probes over that without, less one."""
    with ExitStack() as cleanup:
        start, stop = (c_void_p(driver.handle_from("cuEventCreate", 0)) for _ in range(2))
        for event in (start, stop):
            cleanup.callback(driver.call, "cuEventDestroy_v2", event)

        def milliseconds(plain: bool) -> float:
            with probing.plain() if plain else nullcontext():
                launch()
                driver.call("cuEventRecord", start, c_void_p(stream))
                for _ in range(_BURST):
                    launch()
                driver.call("cuEventRecord", stop, c_void_p(stream))
            driver.call("cuEventSynchronize", stop)
            elapsed = ctypes.c_float()
            driver.call("cuEventElapsedTime", ctypes.byref(elapsed), start, stop)
            return elapsed.value

        return statistics.median(milliseconds(False) / milliseconds(True) for _ in range(repeats)) - 1
