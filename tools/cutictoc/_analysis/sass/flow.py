"""How control and data flow through one function. Instructions are known by their index."""

from collections.abc import Collection, Iterable, Iterator

from cutictoc._base.graphs import closure

from .instruction import Instruction, parse


class Flow:
    def __init__(self, code: list[Instruction], successors: list[list[int]], labels: dict[str, int]) -> None:
        self.code = code
        self.labels = labels
        self.next = successors
        self.previous: list[list[int]] = [[] for _ in code]
        for index, after in enumerate(successors):
            for each in after:
                self.previous[each].append(index)

    @classmethod
    def of(cls, text: str) -> "Flow":
        """Reads nvdisasm's listing of a function."""
        code: list[Instruction] = []
        labels = {}
        for line in text.splitlines():
            if (instruction := parse(line)) is not None:
                code.append(instruction)
            elif line.endswith(":"):
                labels[line[:-1]] = len(code)
        successors = []
        for index, instruction in enumerate(code):
            after = [labels[label] for label in instruction.targets if label in labels]
            after += [index + 1] * instruction.falls_through
            successors.append([each for each in after if each < len(code)])
        return cls(code, successors, labels)

    def block_start(self, index: int) -> int:
        """The first instruction of the straight run of code that holds `index`."""
        while self.previous[index] == [index - 1] and not self.code[index - 1].forks:
            index -= 1
        return index

    def uses(self, index: int, register: str) -> set[tuple[int, str]]:
        """Looking through copies: each instruction that uses what `index` wrote to `register`, and from where."""
        found = set()

        def onward(node: tuple[int, str]) -> Iterator[tuple[int, str]]:
            at, name = node
            each = self.code[at]
            holders = [name] if each.guard or name not in each.writes else []
            if each.copies:
                holders += [to for to, sources in zip(each.writes, each.copies, strict=True) if name in sources]
            elif name in each.reads:
                found.add(node)
            return ((after, holder) for after in self.next[at] for holder in holders)

        closure(((after, register) for after in self.next[index]), onward)
        return found

    def feeding(self, readers: Iterable[int], within: Collection[int]) -> set[int]:
        """The instructions of `within` whose results reach `readers`, directly or through each other."""
        found = set()

        def inputs(index: int) -> Iterator[tuple[int, str, str]]:
            each = self.code[index]
            return ((before, name, each.guard) for before in self.previous[index] for name in each.reads)

        def backward(node: tuple[int, str, str]) -> Iterator[tuple[int, str, str]]:
            at, name, guard = node
            writes = name in self.code[at].writes
            if writes and at in within:
                found.add(at)
                yield from inputs(at)
            if not writes or self.code[at].guard not in ("", guard):
                yield from ((before, name, guard) for before in self.previous[at])

        closure((node for index in readers for node in inputs(index)), backward)
        return found

    def between(self, start: int, end: int, avoiding: Iterable[int] = ()) -> set[int]:
        """The instructions on any path from `start` to `end` that passes neither again, nor any of `avoiding`."""
        ends = {start, end, *avoiding}
        before = closure(self.previous[end], lambda index: () if index in ends else self.previous[index]) - ends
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
