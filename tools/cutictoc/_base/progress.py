"""Progress bars. They show only inside `shown()`, so the library itself never prints."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_shown = ContextVar("shown", default=False)


@contextmanager
def shown() -> Iterator[None]:
    token = _shown.set(True)
    try:
        yield
    finally:
        _shown.reset(token)


@contextmanager
def progress(what: str, total: int, unit: str = "step") -> Iterator[Callable[[int], object]]:
    """Gives a function to call with each amount done. Only work of over half a second, on a terminal, gets a bar."""
    if not (_shown.get() and sys.stderr and sys.stderr.isatty()):
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(desc=what, total=total, unit=unit, unit_scale=total > 999, delay=0.5, leave=False) as bar:
        yield bar.update
