"""Writes a kernel's body with the probes of a plan."""

from collections.abc import Iterator, Sequence

from .data import Data, KernelName
from .effects import is_barrier
from .flow import EXIT, Block, Edge, Flow, is_jump, opcode
from .pieces import Pieces
from .plan import ENTRY, Cursor, Plan, Probe, Region
from .sources import own_frame
from .syntax import NAME, RefusedError, Statement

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
        self._sites = {region: data.site("region", region, name) for region in ended}
        for region in ended:
            data.add_lines(region, name, plan.lines.get(region, ()))
        home = next(filter(None, (own_frame(each.frames[-1:]) for each in flow.body)), ("", 0))
        self._cursor_sites = {cursor: data.site("cursor", Region(cursor.role, *home), name) for cursor in plan.cursors}
        in_groups = any(opcode(each) in _OF_WARP_GROUPS for each in flow.instructions(flow.reached))
        whole = len(plan.cursors) == 1 and len(plan.cursors[0].blocks) == len(flow.reached)
        self._has_copy = whole and not in_groups and len(flow.body) <= _LONGEST_COPIED
        deferred = (probe for probe in (*plan.before.values(), *plan.on_edge.values()) if probe.is_deferred)
        self._deferred = {probe: f"cutictoc_later{n}_" for n, probe in enumerate(deferred)}
        self._labels = 0
        self._detours: dict[Edge, str] = {}
        self._tables = {
            flow.table_of(flow.body[block.steps[-1]]): block
            for block in flow.blocks
            if block.steps and opcode(flow.body[block.steps[-1]]) == "brx"
        }

    def body(self) -> str:
        counters = self._pieces.counter_counts[-1]
        lines = [
            ".reg .pred cutictoc_skips;",
            ".reg .b32 cutictoc_drawn, cutictoc_flags, cutictoc_next, cutictoc_limit, cutictoc_epoch, cutictoc_timer;",
            f".reg .b32 cutictoc_sums<{counters}>, cutictoc_longest<{counters}>;",
            f".reg .b64 cutictoc_kernel, cutictoc_clock, cutictoc_lap, cutictoc_site<{counters}>;",
            f".reg .b64 cutictoc_start<{len(self._starts)}>;",
        ]
        for probe, slot in self._deferred.items():
            lines.append(f".reg .pred {slot}due; .reg .b32 {slot}timer;")
            lines.append(f".reg .b64 {slot}clock, {slot}start<{len(probe.ends) + 1}>;")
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
        return list(dict.fromkeys(region for probe in probes for region in (*probe.ends, probe.lap) if region))

    def _block(self, block: Block) -> Iterator[str]:
        cursor = self._cursor_of.get(block.number)
        after_barrier = self._follows_barrier(block)
        for step in block.steps:
            statement = self._flow.body[step]
            if cursor and step in self._plan.before:
                yield from self._probe(self._plan.before[step], cursor, after_barrier)
                after_barrier = False
            after_barrier = (after_barrier or is_barrier(statement)) and not is_jump(statement)
            if step in self._tables:
                yield self._table(statement, self._tables[step])
            elif is_jump(statement) and opcode(statement) != "brx" and (label := self._detour(block, block.targets[0])):
                yield _guarded(statement, label)
            else:
                yield statement.text
        if block.next is not None and block.number in self._flow.reached:
            yield from self._crossing((block.number, block.next), after_barrier)
            if block.next == EXIT:
                yield self._jump_to((block.number, EXIT))
        elif block.next == EXIT:
            yield "ret;"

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
            yield from self._probe(Probe(probe.ends, records=probe.records), leaving, after_barrier) if probe else ()
            yield from self._end(leaving) if edge[1] != EXIT else ()
        if entering:
            yield from self._begin(entering)
            yield from self._starting(probe.begins if probe else ())

    def _begin(self, cursor: Cursor) -> Iterator[str]:
        yield self._kernel_site(cursor)
        yield self._pieces.paste("begin")
        yield "setp.eq.u32 cutictoc_skips, cutictoc_drawn, 0;"
        if self._has_copy:
            yield f"@cutictoc_skips bra {_PLAIN};"
        yield "mov.b64 cutictoc_lap, cutictoc_clock;"
        yield from (f"mov.pred {slot}due, 0;" for slot in self._deferred.values())
        for index in range(len(self._counters[cursor])):
            yield f"mov.b32 cutictoc_sums{index}, 0; mov.b32 cutictoc_longest{index}, 0;"

    def _end(self, cursor: Cursor) -> list[str]:
        regions = self._counters[cursor]
        count = next(count for count in self._pieces.counter_counts if count >= len(regions))
        unused = {f"{name}{i}": "0" for name in ("site", "sums", "longest") for i in range(len(regions), count)}
        code = [self._kernel_site(cursor), *(self._site(index, region) for index, region in enumerate(regions))]
        return self._if_drawn([*code, self._pieces.paste(f"end_{count}", unused)])

    def _probe(self, probe: Probe, cursor: Cursor, after_barrier: bool) -> Iterator[str]:
        """A warp runs on past a barrier until a branch or a side effect, so a read that follows one is held."""
        starts = self._starts_of(probe)
        records_now = bool(starts) and not probe.is_deferred
        code = [self._pieces.paste("read_end" if starts else "read_start")] if starts or probe.begins else []
        if code and after_barrier and (self._has_copy or not records_now):
            yield self._pieces.paste("hold")
        if probe.is_deferred:
            slot = self._deferred[probe]
            code += [f"mov.b64 {slot}start{n}, {start};" for n, (_, start) in enumerate(starts)]
            code += [f"mov.b64 {slot}clock, cutictoc_clock;", f"mov.b32 {slot}timer, cutictoc_timer;"]
            code.append(f"not.pred {slot}due, cutictoc_skips;")
        for earlier in probe.records:
            slot = self._deferred[earlier]
            passes = [(region, f"{slot}start{n}") for n, (region, _) in enumerate(self._starts_of(earlier))]
            code += self._skipped_if(f"!{slot}due", self._records(passes, slot, cursor))
            code.append(f"mov.pred {slot}due, 0;")
        code += self._records(starts, "cutictoc_", cursor) if records_now else []
        code += ["mov.b64 cutictoc_lap, cutictoc_clock;"] if probe.lap else []
        code += self._starting(probe.begins)
        yield from self._if_drawn(code) if records_now else code

    def _starts_of(self, probe: Probe) -> list[tuple[Region, str]]:
        """The regions that a probe ends, each with the register that has its start."""
        return [(each, self._starts[each]) for each in probe.ends] + (
            [(probe.lap, "cutictoc_lap")] if probe.lap else []
        )

    def _records(self, passes: list[tuple[Region, str]], reading: str, cursor: Cursor) -> list[str]:
        """`reading` begins the names of the registers that have the passes' end."""
        code = [self._kernel_site(cursor)]
        for region, start in passes:
            index = self._counters[cursor].index(region)
            operands = {name: f"cutictoc_{name}{index}" for name in ("site", "sums", "longest")}
            operands |= {"index": str(index), "start": start, "clock": f"{reading}clock", "timer": f"{reading}timer"}
            code += [self._site(index, region), self._pieces.paste("record", operands)]
        return code

    def _starting(self, regions: Sequence[Region]) -> list[str]:
        return [f"mov.b64 {self._starts[region]}, cutictoc_clock;" for region in regions]

    def _kernel_site(self, cursor: Cursor) -> str:
        return f"cvta.global.u64 cutictoc_kernel, {self._cursor_sites[cursor]};"

    def _site(self, index: int, region: Region) -> str:
        return f"cvta.global.u64 cutictoc_site{index}, {self._sites[region]};"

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
