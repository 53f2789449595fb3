"""Turns what a user asks for, such as `sm="0-3,7"` or `region=["load", "math"]`, into a mask of rows."""

import re
from collections.abc import Iterable, Mapping
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from cutictoc._base.errors import UsageError, require_one_of
from cutictoc._base.text import listed
from cutictoc._data.ranks.layout import rank_of

from . import names as launch_names
from .columns import KEYS, Array, Columns
from .info import CPU_DEVICE, Info, launch_labels, value_name

#: A number, a name, a range, or a list as typed: "0-3,7,100-".
Item = int | str | range
Choice = Item | Iterable[Item]
Mask = NDArray[np.bool_]

_SPAN = re.compile(r"(\d{1,18})(?:\s*(-|\.\.)\s*(\d{1,18})?)?")
_NO_END = 2**63 - 1
#: The keys that have only names, and no numbers.
NAMED_KEYS = ("region", "role", "kernel", "label")


def as_list(choice: Choice) -> list[Item]:
    return [choice] if isinstance(choice, str | range) or not isinstance(choice, Iterable) else list(choice)


def as_keys(by: str | Iterable[str]) -> tuple[str, ...]:
    """The columns to group by, each once."""
    keys = tuple(dict.fromkeys([by] if isinstance(by, str) else by))
    for key in keys:
        require_one_of("column", key, KEYS)
    return keys


def as_typed(choice: list[Item], most: int = 8) -> str:
    words = [
        f"{each.start}-{each[-1]}" if isinstance(each, range) and each and each.step == 1 else str(each)
        for each in choice[:most]
    ]
    return ",".join(words) + (",…" if len(choice) > most else "")


def as_spans(choice: list[Item]) -> list[tuple[int, int]] | None:
    """Pairs of a first and a last number that cover the choice. Returns None if the choice has a name in it."""
    try:
        _, numbers, spans = _split("launch", choice, {})
    except UsageError:
        return None
    return [(number, number) for number in numbers] + [(span.start, span.stop - 1) for span in spans]


def has_value(info: Info, columns: Columns) -> Mask:
    return np.array([site.has_value for site in info.sites], dtype=np.bool_)[columns.site]


def names_of(info: Info, key: str) -> list[str]:
    """The names that the numbers of one of `NAMED_KEYS` stand for."""
    return info.regions if key == "region" else info.roles if key == "role" else launch_names.known(info, key)


def _names(info: Info, key: str) -> dict[str, list[int]]:
    """The numbers that each name stands for."""
    pairs: list[tuple[str, int]] = []
    spellings = launch_names.kernel_spellings(info) if key in ("kernel", "launch") else {}
    if key == "kernel":
        pairs = [(name, index) for index, full in enumerate(names_of(info, key)) for name in sorted(spellings[full])]
    elif key in NAMED_KEYS:
        pairs = [(name, index) for index, name in enumerate(names_of(info, key))]
    elif key == "launch":
        pairs = [(label, number) for number, label in launch_labels(info).items()]
        pairs += [(name, launch.id) for launch in info.launches for name in sorted(spellings[launch.kernel])]
    elif key == "device":
        pairs = [("cpu", CPU_DEVICE), (str(CPU_DEVICE), CPU_DEVICE)]
    elif key == "value":
        pairs = [(entry.name, entry.value) for entry in info.value_names]
    names: dict[str, list[int]] = {}
    for name, number in pairs:
        names.setdefault(name, []).append(number)
    return names


def _parse(key: str, word: str, names: Mapping[str, object]) -> range:
    if key in NAMED_KEYS:
        raise UsageError(f"unknown {key} {word!r}; this capture has {listed(name for name in names if name)}")
    span = _SPAN.fullmatch(word)
    if span is None:
        others = f", or one of {listed(names)}" if names else ""
        raise UsageError(f"unknown {key} {word!r}; give numbers or ranges such as 0-3,7,100-{others}")
    first = int(span[1])
    chosen = range(first, int(span[3]) + 1 if span[3] else _NO_END if span[2] else first + 1)
    if not chosen:
        raise UsageError(f"the {key} range {word!r} ends before it starts")
    return chosen


def _words(text: str, names: Mapping[str, object]) -> list[str]:
    """Splits `text` at commas, unless it is a name that has commas in it."""
    return [text] if text in names else list(filter(None, map(str.strip, text.split(","))))


def _split(key: str, choice: list[Item], names: Mapping[str, object]) -> tuple[list[str], list[int], list[range]]:
    words: list[str] = []
    numbers: list[int] = []
    spans: list[range] = []
    for item in choice:
        if isinstance(item, str):
            for word in _words(item, names):
                if word in names:
                    words.append(word)
                else:
                    spans.append(_parse(key, word, names))
        elif isinstance(item, range):
            spans.append(item if item.step > 0 else item[::-1])
        elif isinstance(item, Integral):
            numbers.append(int(item))
        else:
            raise UsageError(f"{key} takes names, whole numbers and ranges, not {item!r}")
    return words, numbers, spans


def _named_values(info: Info, columns: Columns, words: list[str]) -> Mask:
    """The rows whose value has one of these names. A name may apply to one region only."""
    mask = np.zeros(len(columns.value), dtype=np.bool_)
    for entry in info.value_names:
        if entry.name in words:
            applies = np.array([value_name(info, region, entry.value) == entry.name for region in info.regions])
            mask |= (columns.value == entry.value) & applies[columns.region]
    return mask


def _among(column: Array, numbers: list[int], spans: list[range]) -> Mask:
    mask: Mask = np.isin(column, numbers)
    for span in spans:
        inside = (column >= span.start) & (column < span.stop)
        mask |= inside if span.step == 1 else inside & ((column.astype(np.int64) - span.start) % span.step == 0)
    return mask


def key_column(info: Info, columns: Columns, key: str) -> Array:
    if key in launch_names.LAUNCH_KEYS:
        return launch_names.column(info, key, columns.launch)
    column: Array = rank_of(info, columns.launch) if key == "rank" else getattr(columns, key)
    return column


def select(info: Info, columns: Columns, key: str, choice: list[Item]) -> Mask:
    if key != "value":
        return select_in(info, key_column(info, columns, key), key, choice)
    words, numbers, spans = _split(key, choice, _names(info, key))
    return (_among(columns.value, numbers, spans) | _named_values(info, columns, words)) & has_value(info, columns)


def select_in(info: Info, column: Array, key: str, choice: list[Item]) -> Mask:
    """`select` among any numbers of a key other than `value`."""
    names = _names(info, key)
    words, numbers, spans = _split(key, choice, names)
    return _among(column, numbers + [number for word in words for number in names[word]], spans)


def select_numbers(column: Array, key: str, choice: list[Item]) -> Mask:
    """`select` for a key that has only numbers, and no names."""
    return _among(column, *_split(key, choice, {})[1:])


def known_part(info: Info, key: str, choice: list[Item]) -> tuple[list[Item], list[str]]:
    """Returns `choice` without the names that this capture lacks, and the names that it lacks."""
    names = _names(info, key)
    items = [each for item in choice for each in (_words(item, names) if isinstance(item, str) else [item])]
    numbered = key not in NAMED_KEYS
    words = [item for item in items if isinstance(item, str)]
    unknown = [word for word in words if word not in names and not (numbered and _SPAN.fullmatch(word))]
    return [item for item in items if item not in unknown], unknown
