"""The basic blocks and loops of a kernel. A nested scope, as inline assembly has, counts as one statement."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from cutictoc._base.graphs import closure

from .syntax import NAME, RefusedError, Statement

#: The successor of a block that ends its thread.
EXIT = -1
#: The predecessor of a kernel's first block.
ENTRY = -2
DEEPEST_LOOP = 32

Edge = tuple[int, int]


@dataclass(eq=False)
class Loop:
    blocks: frozenset[int]
    #: The blocks at which it can be entered.
    heads: frozenset[int]
    parent: "Loop | None"
    depth: int


@dataclass(eq=False)
class Block:
    number: int
    #: The numbers of its statements.
    steps: range
    #: Where its last statement can jump to, and the block that it can fall into.
    targets: list[int] = field(default_factory=list)
    next: int | None = None
    predecessors: list[int] = field(default_factory=list)
    loop: Loop | None = None

    @property
    def successors(self) -> list[int]:
        return list(dict.fromkeys([*self.targets, *([] if self.next is None else [self.next])]))


def opcode(statement: Statement) -> str:
    """Without its modifiers. Empty for what is no instruction."""
    return statement.word.partition(".")[0] if statement.kind == "instruction" else ""


def is_jump(statement: Statement) -> bool:
    return opcode(statement) in ("bra", "brx", "ret", "exit")


class Flow:
    def __init__(self, body: list[Statement]) -> None:
        self.body = body
        self.blocks = _blocks(body)
        self.block_of_label = {
            body[step].word: block.number for block in self.blocks for step in block.steps if body[step].kind == "label"
        }
        self._link()
        self.reached = self.reachable([0])
        for number in sorted(self.reached):
            for successor in self.blocks[number].successors:
                if successor != EXIT:
                    self.blocks[successor].predecessors.append(number)
        #: Each comes after the loop around it.
        self.loops: list[Loop] = []
        self._find_loops(self.reached, frozenset(), None)

    def drop_loop_at(self, head: int) -> None:
        """Stops counting the ways back to a block as a loop."""
        self.loops.clear()
        for block in self.blocks:
            block.loop = None
        self._find_loops(self.reached, frozenset([head]), None)

    def reachable(self, starts: Iterable[int], avoiding: Collection[int] = ()) -> set[int]:
        def allowed(numbers: Iterable[int]) -> list[int]:
            return [each for each in numbers if each != EXIT and each not in avoiding]

        return closure(allowed(starts), lambda number: allowed(self.blocks[number].successors))

    def edges(self) -> list[Edge]:
        """All that can be taken, from the way into the kernel on."""
        return [(ENTRY, 0), *((n, each) for n in sorted(self.reached) for each in self.blocks[n].successors)]

    def back_edges(self, loop: Loop) -> list[Edge]:
        return [(each, head) for head in loop.heads for each in self.blocks[head].predecessors if each in loop.blocks]

    def instructions(self, numbers: Iterable[int]) -> Iterator[Statement]:
        steps = (step for number in sorted(numbers) for step in self.blocks[number].steps)
        return (each for step in steps for each in self.body[step].instructions())

    def table_of(self, jump: Statement) -> int:
        """The step of the `.branchtargets` of a `brx`."""
        name = jump.operands.rpartition(",")[2].strip()
        steps = self.blocks[self._target(name)].steps
        at = next(step for step in steps if self.body[step].kind == "label" and self.body[step].word == name) + 1
        if at == len(self.body) or self.body[at].word != "branchtargets" or "<" in self.body[at].text:
            raise RefusedError("it jumps through a table that is not a list of labels")
        return at

    def _target(self, label: str) -> int:
        if label not in self.block_of_label:
            raise RefusedError(f"it jumps to {label!r}, which is no label of its outer scope")
        return self.block_of_label[label]

    def _link(self) -> None:
        for block in self.blocks:
            last = self.body[block.steps[-1]] if block.steps else Statement("directive", "")
            if opcode(last) == "bra":
                block.targets = [self._target(last.operands)]
            elif opcode(last) == "brx":
                block.targets = [self._target(name) for name in NAME.findall(self.body[self.table_of(last)].text)]
            elif is_jump(last):
                block.targets = [EXIT]
            if last.guard or not (is_jump(last) or opcode(last) == "trap"):
                block.next = block.number + 1 if block.number + 1 < len(self.blocks) else EXIT

    def _find_loops(self, among: Collection[int], cut: frozenset[int], parent: Loop | None) -> None:
        """A loop is a strongly connected set of blocks. Without the edges to its heads, the loops inside it remain."""
        onward = {n: [s for s in self.blocks[n].successors if s in among and s not in cut] for n in sorted(among)}
        for members in sorted(_components(onward), key=min):
            if len(members) == 1 and not members.intersection(onward[min(members)]):
                continue
            heads = frozenset(n for n in members if n == 0 or not members.issuperset(self.blocks[n].predecessors))
            loop = Loop(members, heads, parent, parent.depth + 1 if parent else 1)
            if loop.depth > DEEPEST_LOOP:
                raise RefusedError(f"it has more than {DEEPEST_LOOP} loops in each other")
            self.loops.append(loop)
            for number in members:
                self.blocks[number].loop = loop
            self._find_loops(members, heads, loop)


def _check_scope(scope: Statement, labels: frozenset[str] = frozenset()) -> None:
    labels |= {each.word for each in scope.inner if each.kind == "label"}
    for each in scope.inner:
        if each.kind == "marker":
            raise RefusedError(f"its marker {each.operands!r} stands in an inner scope")
        if is_jump(each) and each.operands not in labels:
            raise RefusedError("it jumps out of an inner scope")
        if each.kind == "scope":
            _check_scope(each, labels)


def _blocks(body: list[Statement]) -> list[Block]:
    """Labels that only debuggers use begin no block."""
    jumps = (each for each in body if is_jump(each) or each.word == "branchtargets")
    used = {name for each in jumps for name in NAME.findall(each.text)}
    starts = {0}
    for step, each in enumerate(body):
        if each.kind == "scope":
            _check_scope(each)
        is_table = step + 1 < len(body) and body[step + 1].word == "branchtargets"
        if each.kind == "label" and each.word in used and not is_table:
            starts.add(step)
        if (is_jump(each) or opcode(each) == "trap") and step + 1 < len(body):
            starts.add(step + 1)
    ordered = sorted(starts)
    return [Block(n, range(*ends)) for n, ends in enumerate(zip(ordered, [*ordered[1:], len(body)], strict=True))]


def _components(onward: dict[int, list[int]]) -> Iterator[frozenset[int]]:
    """The strongly connected components, by Kosaraju's two searches."""
    finished: list[int] = []
    seen: set[int] = set()
    backward: dict[int, list[int]] = {node: [] for node in onward}
    for root in onward:
        path = [] if root in seen else [(root, iter(onward[root]))]
        seen.add(root)
        while path:
            node, rest = path[-1]
            if (following := next(rest, None)) is None:
                finished.append(path.pop()[0])
                continue
            backward[following].append(node)
            if following not in seen:
                seen.add(following)
                path.append((following, iter(onward[following])))
    for root in reversed(finished):
        members, pending = set(), [root]
        while pending:
            if (node := pending.pop()) in seen:
                seen.remove(node)
                members.add(node)
                pending += backward[node]
        if members:
            yield frozenset(members)
