"""Words and numbers for messages and labels."""

import unicodedata
from collections.abc import Iterable

NANOSECONDS_IN = {"s": 1e9, "ms": 1e6, "µs": 1e3, "ns": 1.0}


def time_unit(ns: float) -> tuple[str, float]:
    """The largest unit in which `ns` is at least one, and its length in nanoseconds."""
    return next((unit for unit in NANOSECONDS_IN.items() if abs(ns) >= 0.9995 * unit[1]), ("ns", 1.0))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith(("ch", "ss")) else "s")


def qualified(name: str, *details: str) -> str:
    """`name`, and in brackets those `details` that are not empty."""
    return f"{name} ({', '.join(filter(None, details))})" if any(details) else name


def one_line(text: str) -> str:
    """Writes line breaks and other control characters as escapes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def columns_taken(text: str) -> int:
    """The width in a terminal. A Chinese character takes two columns, and a combining accent none."""
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def members(record: object) -> dict[str, object]:
    """The members of one of the native module's records."""
    return {name: getattr(record, name) for name in vars(type(record)) if not name.startswith("_")}


def members_text(record: object) -> str:
    """The `repr` of the native module's records, like a dataclass's."""
    shown = (f"{name}={value!r}" for name, value in members(record).items())
    return f"{type(record).__name__}({', '.join(shown)})"


def ranges_text(ranges: Iterable[range], most: int = 8) -> str:
    """Joins rising ranges that touch: "0-2, 7"."""
    runs: list[range] = []
    for each in ranges:
        runs.append(range(runs.pop().start, each.stop) if runs and runs[-1].stop == each.start else each)
    words = [f"{run.start}-{run[-1]}" if len(run) > 1 else str(run.start) for run in runs[:most]]
    return ", ".join(words) + (f" and {sum(map(len, runs[most:])):,} more" if len(runs) > most else "")


def listed(names: Iterable[str], most: int = 12) -> str:
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest if quoted else "none"
