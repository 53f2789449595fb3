"""Writes a kernel's body with the probes of a plan."""

from collections.abc import Iterator, Sequence
from functools import cache

from .data import Data, KernelName
from .effects import is_barrier
from .flow import ENTRY, EXIT, Block, Edge, Flow, is_jump, opcode
from .pieces import Pieces
from .plan import Cursor, Plan, Probe, Region
from .sources import own_frame
from .syntax import NAME, RefusedError, Statement
from .writers import BatchWriter, Writer, declarations

#: A longer kernel gets no second copy, which would double its compile time.
_LONGEST_COPIED = 5000
_PLAIN = "$Lcutictoc_plain"
#: The warps of a group must run these at one address.
_OF_WARP_GROUPS = ("wgmma", "setmaxnreg", "tcgen05")


def _guarded(jump: Statement, label: str) -> str:
    return f"@{jump.guard} bra {label};" if jump.guard else f"bra {label};"


class Paster:
    """Blocks that the draw leaves out run a copy of the body with no probe, or where that is unsafe jump over each."""

    def __init__(self, flow: Flow, plan: Plan, pieces: Pieces, data: Data, name: KernelName) -> None:
        self._flow, self._plan, self._pieces = flow, plan, pieces
        self._cursor_of = {number: cursor for cursor in plan.cursors for number in cursor.blocks}
        self._counters = {cursor: self._regions_ended(cursor) for cursor in plan.cursors}
        if max(map(len, self._counters.values()), default=0) > pieces.counter_counts[-1]:
            raise RefusedError(f"it has more than {pieces.counter_counts[-1]} regions")
        ended = dict.fromkeys(region for regions in self._counters.values() for region in regions)
        if not ended:
            raise RefusedError("none of its regions holds an instruction that can run")
        begun = [region for probe in (*plan.before.values(), *plan.on_edge.values()) for region in probe.begins]
        self._starts = {region: f"cutictoc_start{n}" for n, region in enumerate(dict.fromkeys([*ended, *begun]))}
        for region in ended:
            data.add_lines(region, name, plan.lines.get(region, ()))
        in_groups = any(opcode(each) in _OF_WARP_GROUPS for each in flow.instructions(flow.reached))
        whole = len(plan.cursors) == 1 and len(plan.cursors[0].blocks) == len(flow.reached)
        self._has_copy = whole and not in_groups and len(flow.body) <= _LONGEST_COPIED
        site = cache(lambda kind, region: data.site(kind, region, name))
        home = next(filter(None, (own_frame(each.frames[-1:]) for each in flow.body)), ("", 0))
        self._writers: dict[Cursor, Writer] = {}
        for cursor, regions in self._counters.items():
            room = cursor.batch_room
            own = data.site("batched" if room else "cursor", Region(cursor.role, *home), name)
            sites = [site("batched" if room else "region", region) for region in regions]
            self._writers[cursor] = (
                BatchWriter(pieces, own, sites, room, not self._has_copy) if room else Writer(pieces, own, sites)
            )
        self._labels = 0
        self._detours: dict[Edge, str] = {}
        self._tables = {
            flow.table_of(flow.body[block.steps[-1]]): block
            for block in flow.blocks
            if block.steps and opcode(flow.body[block.steps[-1]]) == "brx"
        }

    def body(self) -> str:
        lines = declarations(self._pieces, len(self._starts))
        lines += self._crossing((ENTRY, 0), after_barrier=False)
        for block in self._flow.blocks:
            lines += self._block(block)
        for edge, label in self._detours.items():
            lines += [f"{label}:", *self._crossing(edge, after_barrier=False), self._jump_to(edge)]
        for number, cursor in enumerate(self._plan.cursors):
            if any(EXIT in self._flow.blocks[each].successors for each in cursor.blocks):
                lines += [f"$Lcutictoc_exit{number}:", *self._end(cursor), "ret;"]
        if self._has_copy:
            lines += [f"{_PLAIN}:", *self._plain_copy(), "ret;"]
        return "\n".join(lines)

    def _regions_ended(self, cursor: Cursor) -> list[Region]:
        steps = (step for number in sorted(cursor.blocks) for step in self._flow.blocks[number].steps)
        probes = [self._plan.before[step] for step in steps if step in self._plan.before]
        probes += [probe for (source, _), probe in self._plan.on_edge.items() if source in cursor.blocks]
        return list(dict.fromkeys(region for probe in probes for region in probe.ended))

    def _block(self, block: Block) -> Iterator[str]:
        cursor = self._cursor_of.get(block.number)
        after_barrier = self._follows_barrier(block)
        for step in block.steps:
            statement = self._flow.body[step]
            if cursor and step in self._plan.before:
                yield from self._probe(self._plan.before[step], cursor, after_barrier)
                after_barrier = False
            if step in self._tables:
                yield self._table(statement, self._tables[step])
            elif opcode(statement) == "bra" and self._has_inner_probe(edge := (block.number, block.targets[0])):
                code = list(self._crossing(edge, after_barrier))
                other_way = statement.guard[1:] if statement.guard.startswith("!") else f"!{statement.guard}"
                yield from [*(self._skipped_if(other_way, code) if statement.guard else code), statement.text]
            elif is_jump(statement) and opcode(statement) != "brx" and (label := self._detour(block, block.targets[0])):
                yield _guarded(statement, label)
            else:
                yield statement.text
            after_barrier = (after_barrier or is_barrier(statement)) and not is_jump(statement)
        if block.next is not None and block.number in self._flow.reached:
            yield from self._crossing((block.number, block.next), after_barrier)
            if block.next == EXIT:
                yield self._jump_to((block.number, EXIT))
        elif block.next == EXIT:
            yield "ret;"

    def _has_inner_probe(self, edge: Edge) -> bool:
        """Such a probe stands before its branch. With a new block on the edge, ptxas may serialise `wgmma`."""
        return edge in self._plan.on_edge and self._cursor_of.get(edge[0]) is self._cursor_of.get(edge[1])

    def _follows_barrier(self, block: Block) -> bool:
        """Whether a warp can fall into the block from a barrier, with no branch between the two."""
        earlier = [self._flow.body[step] for step in self._flow.blocks[block.number - 1].steps] if block.number else []
        return any(map(is_barrier, earlier)) and not is_jump(earlier[-1])

    def _table(self, table: Statement, block: Block) -> str:
        labels = self._flow.block_of_label
        return NAME.sub(lambda found: self._detour(block, labels[found[0]]) or found[0], table.text)

    def _detour(self, block: Block, target: int) -> str | None:
        """The label to jump to in place of `target`, if there is something to do on the way."""
        edge = (block.number, target)
        changes = edge in self._plan.on_edge or self._cursor_of.get(block.number) is not self._cursor_of.get(target)
        if not changes or block.number not in self._flow.reached:
            return None
        return self._detours.setdefault(edge, f"$Lcutictoc_edge{len(self._detours)}")

    def _jump_to(self, edge: Edge) -> str:
        source, target = edge
        if target != EXIT:
            return f"bra {self._flow.body[self._flow.blocks[target].steps[0]].word};"
        cursor = self._cursor_of.get(source)
        return f"bra $Lcutictoc_exit{self._plan.cursors.index(cursor)};" if cursor else "ret;"

    def _crossing(self, edge: Edge, after_barrier: bool) -> Iterator[str]:
        """All lanes end a cursor at one place before they exit, so `_jump_to` does that."""
        leaving, entering = (self._cursor_of.get(number) for number in edge)
        probe = self._plan.on_edge.get(edge)
        if leaving is entering:
            yield from self._probe(probe, leaving, after_barrier) if probe and leaving else ()
            return
        if leaving:
            yield from self._probe(Probe(probe.ends), leaving, after_barrier) if probe else ()
            yield from self._end(leaving) if edge[1] != EXIT else ()
        if entering:
            yield from self._begin(entering)
            yield from self._starting(probe.begins if probe else ())

    def _begin(self, cursor: Cursor) -> Iterator[str]:
        yield from self._writers[cursor].begin()
        yield "setp.eq.u32 cutictoc_skips, cutictoc_drawn, 0;"
        if self._has_copy:
            yield f"@cutictoc_skips bra {_PLAIN};"
        yield "mov.b64 cutictoc_lap, cutictoc_clock;"

    def _end(self, cursor: Cursor) -> list[str]:
        return self._if_drawn(self._writers[cursor].end())

    def _probe(self, probe: Probe, cursor: Cursor, after_barrier: bool) -> Iterator[str]:
        """A warp runs on past a barrier until a branch or a side effect, so a read that follows one is held."""
        writer = self._writers[cursor]
        starts = [self._starts[each] for each in probe.ends] + ["cutictoc_lap"] * bool(probe.lap)
        records_now = bool(starts) and not cursor.batch_room
        code = [self._pieces.paste("read_end" if starts else "read_start")] if starts or probe.begins else []
        if code and after_barrier and (self._has_copy or not records_now):
            yield self._pieces.paste("hold")
        if probe.checks_batch and isinstance(writer, BatchWriter):  # First, so that it waits for no clock.
            code.append(writer.check_room(len(starts)))
        for region, start in zip(probe.ended, starts, strict=True):
            code += writer.add_pass(self._counters[cursor].index(region), start)
        code += ["mov.b64 cutictoc_lap, cutictoc_clock;"] if probe.lap else []
        code += self._starting(probe.begins)
        yield from self._if_drawn(code) if records_now else code
        if probe.checks_batch and isinstance(writer, BatchWriter):
            yield from self._skipped_if(
                "cutictoc_has_room", [*self._if_drawn(writer.record_batch()), writer.new_batch()]
            )

    def _starting(self, regions: Sequence[Region]) -> list[str]:
        return [f"mov.b64 {self._starts[region]}, cutictoc_clock;" for region in regions]

    def _if_drawn(self, code: list[str]) -> list[str]:
        return code if self._has_copy else self._skipped_if("cutictoc_skips", code)

    def _skipped_if(self, predicate: str, code: list[str]) -> list[str]:
        self._labels += 1
        return [f"@{predicate} bra $Lcutictoc_skip{self._labels};", *code, f"$Lcutictoc_skip{self._labels}:"]

    def _plain_copy(self) -> Iterator[str]:
        """It shares the declarations of the body before it."""
        labels = self._flow.block_of_label
        for each in self._flow.body:
            if each.kind not in ("declaration", "marker"):
                yield NAME.sub(lambda found: found[0] + "_plain" * (found[0] in labels), each.text)
