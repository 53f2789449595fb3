"""How control and data flow through one function. Instructions are known by their index."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from .instruction import Instruction, parse

_Node = TypeVar("_Node")


def closure(seeds: Iterable[_Node], neighbours: Callable[[_Node], Iterable[_Node]]) -> set[_Node]:
    """The seeds and all that they lead to."""
    found = set(seeds)
    pending = list(found)
    while pending:
        for each in neighbours(pending.pop()):
            if each not in found:
                found.add(each)
                pending.append(each)
    return found


class Flow:
    def __init__(self, text: str) -> None:
        self.code: list[Instruction] = []
        labels = {}
        for line in text.splitlines():
            if (instruction := parse(line)) is not None:
                self.code.append(instruction)
            elif line.endswith(":"):
                labels[line[:-1]] = len(self.code)

        self.next: list[list[int]] = []
        self.previous: list[list[int]] = [[] for _ in self.code]
        self._writers: dict[str, list[int]] = defaultdict(list)
        for index, instruction in enumerate(self.code):
            after = [labels[label] for label in instruction.targets if label in labels]
            after += [index + 1] * instruction.falls_through
            self.next.append([each for each in after if each < len(self.code)])
            for each in self.next[-1]:
                self.previous[each].append(index)
            for register in instruction.writes:
                self._writers[register].append(index)
        #: Instructions that can be reached from elsewhere than the one above.
        self._joins = [index for index, previous in enumerate(self.previous) if previous != [index - 1]]
        self._arriving: dict[tuple[int, str], set[int]] = {}
        self._origins: dict[tuple[int, str], set[int | str]] = {}

    def writers(self, index: int, register: str) -> set[int]:
        """The instructions whose result `register` may hold when `index` runs."""
        found, join = self._writers_since_join(index - 1, self._join(index), register, self.code[index].guard)
        return found if join is None else found | self._writers_into(join, register)

    def inputs(self, index: int) -> Iterator[int]:
        for register in self.code[index].reads:
            yield from self.writers(index, register)

    def origins(self, index: int, operand: str) -> set[int | str]:
        """Looking through copies: the instructions that made the operand's value, and the constants that it may be."""

        def copied_from(node: tuple[int, str]) -> Iterator[tuple[int, str]]:
            for writer in self.writers(*node):
                if (instruction := self.code[writer]).copies:
                    yield from ((writer, each) for each in instruction.copies[instruction.writes.index(node[1])])

        if (index, operand) in self._origins:
            return self._origins[index, operand]
        found = self._origins[index, operand] = set()
        for reader, name in closure([(index, operand)], copied_from):
            found |= {each for each in self.writers(reader, name) if not self.code[each].copies}
            found |= set() if name in self._writers else {name}
        return found

    def between(self, start: int, end: int) -> set[int]:
        """The instructions on any path from `start` to `end` that passes neither again."""
        ends = (start, end)
        before = closure(self.previous[end], lambda index: () if index in ends else self.previous[index]) - set(ends)
        return closure(before.intersection(self.next[start]), lambda index: before.intersection(self.next[index]))

    def has_cycle(self, within: set[int]) -> bool:
        waiting = {index: sum(each in within for each in self.previous[index]) for index in within}
        ready = [index for index, count in waiting.items() if count == 0]
        for index in ready:
            for each in self.next[index]:
                if each in within:
                    waiting[each] -= 1
                    ready += [each] * (waiting[each] == 0)
        return len(ready) < len(within)

    def _join(self, index: int) -> int:
        return self._joins[bisect_right(self._joins, index) - 1]

    def _writers_since_join(self, last: int, join: int, register: str, guard: str = "") -> tuple[set[int], int | None]:
        """The register's writers from `last` back to `join`. Also returns `join` if earlier writers may count too."""
        writers = self._writers.get(register, [])
        found = set()
        for position in reversed(range(bisect_left(writers, join), bisect_right(writers, last))):
            found.add(writers[position])
            if self.code[writers[position]].guard in ("", guard):
                return found, None
        return found, join if writers else None

    def _writers_into(self, join: int, register: str) -> set[int]:
        if (join, register) not in self._arriving:
            found: set[int] = set()

            def earlier_joins(join: int) -> Iterator[int]:
                for last in self.previous[join]:
                    writers, earlier = self._writers_since_join(last, self._join(last), register)
                    found.update(writers)
                    if earlier is not None:
                        yield earlier

            closure([join], earlier_joins)
            self._arriving[join, register] = found
        return self._arriving[join, register]
