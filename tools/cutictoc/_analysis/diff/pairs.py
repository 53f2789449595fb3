"""Decides what in one capture is compared with what in the other. Kernels and labels are different work."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from cutictoc._base.text import qualified
from cutictoc._data.info import Info
from cutictoc._data.names import known, short_kernels
from cutictoc._native import plain_kernel_name

from .result import Side
from .runs import Runs


class Pair(NamedTuple):
    name: str
    part: str
    before: Side | None
    after: Side | None
    kernels: list[str]


def shared_names(before: Info, after: Info) -> dict[str, str]:
    """A short name for each kernel's full one.

    If a function has one instance that only the first capture has, and one that only the second has, those two get the
    same name, since the change was to a template argument or a parameter.
    """
    names = short_kernels(before, after) | {"": ""}
    old, new = ({*known(info, "kernel")} for info in (before, after))
    unmatched: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, kernels in enumerate((old - new, new - old)):
        for kernel in kernels:
            unmatched[plain_kernel_name(kernel)][side].append(kernel)
    matched = {plain_kernel_name(kernel) for kernel in old & new}
    for plain, (firsts, seconds) in unmatched.items():
        if len(firsts) == len(seconds) == 1:
            name = qualified(names[seconds[0]], f"was {names[firsts[0]]}") if plain in matched else plain
            names[firsts[0]] = names[seconds[0]] = name
    return names


def region_pairs(name: str, old: Runs, new: Runs) -> Iterator[Pair]:
    """If the captures ran the region in no common kernel, their kernels are taken to have been renamed."""
    kernels = list(dict.fromkeys([*old.kernels(), *new.kernels()]))
    if len(kernels) == 1 or not {*old.kernels()} & {*new.kernels()}:
        yield from (Pair(name, *each, kernels) for each in _by_label(old, new))
        return
    for kernel in kernels:
        for label, first, second in _by_label(old.of_kernel(kernel), new.of_kernel(kernel)):
            yield Pair(name, ", ".join(filter(None, (kernel, label))), first, second, [kernel])


def kernel_pairs(old: Runs, new: Runs) -> Iterator[Pair]:
    by_kernel: dict[str, tuple[Runs, Runs]] = defaultdict(lambda: (Runs(), Runs()))
    for side, runs in enumerate((old, new)):
        for launch in runs.launches:
            by_kernel[launch.kernel][side].launches.append(launch)
    for kernel, sides in by_kernel.items():
        yield from (Pair(kernel, *each, [kernel]) for each in _by_label(*sides))


def _by_label(old: Runs, new: Runs) -> list[tuple[str, Side | None, Side | None]]:
    # A mean of passes differs from a mean of launches, so both sides use their totals if either needs to.
    with_totals = old.partial or new.partial
    first, second = old.split(True, with_totals), new.split(True, with_totals)
    # Labels such as "step 17" name single launches.
    if len(first | second) > 1 and any(first[label].launches > 1 for label in first.keys() & second.keys()):
        return [(label, first.get(label), second.get(label)) for label in first | second]
    sides = old.split(False, with_totals).get(""), new.split(False, with_totals).get("")
    return [("", *sides)] if any(sides) else []
