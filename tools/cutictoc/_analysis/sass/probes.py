"""Finds each region's two clock reads in a function, and tells the probes' instructions from the user's.

The probe of a TOC, a lap or a mark stands behind a gate: the branch that a warp takes if it is not drawn. It begins
with the closing clock read, and is all the code that can be reached only through there. It uses its site's address, and
subtracts the opening read from the closing one, however the compiler has unrolled, inlined or spilled. With no cursor,
the closing read comes first, and then two gates with the load of the draw between them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cutictoc._base.graphs import closure

from .flow import Flow
from .sites import Site

_PLAIN = ("integer", "move", "control")
_LOW, _HIGH = 0, 1


class Span(NamedTuple):
    site: Site
    start: int
    end: int
    bare: bool
    inside: set[int]  # what a drawn warp runs between the two reads, without the rare paths of probes


class Probes:
    def __init__(self, flow: Flow, sites: Mapping[str, Site]) -> None:
        self._flow = flow
        #: The sites whose address the code takes.
        self.sites: set[Site] = set()
        self._sites_used: dict[int, set[Site]] = defaultdict(set)
        self._follow_sites(sites)

        starts = _starts(flow, _HIGH)
        openings = {start for each in starts.values() for start in each} - starts.keys()
        reads = {at for at, each in enumerate(flow.code) if each.reads_clock or each.reads_active_lanes} - openings
        bare = {read: forks for read in reads if (forks := self._gates_after(read))}
        #: Where each probe with no cursor begins, by its closing read.
        self._bare_heads = {read: forks[-1] + 1 for read, forks in bare.items()}
        heads = {flow.block_start(read) for read in reads - bare.keys() if self._begins_probe(read)}
        heads.update(self._bare_heads.values())
        entries = (index for index, previous in enumerate(flow.previous) if not previous)
        outside = closure(entries, lambda index: () if index in heads else flow.next[index]) - heads
        self._bodies = set(range(len(flow.code))) - outside
        gates = {gate: head for head in heads for gate in flow.previous[head] if gate in outside}
        gates |= {gate: gate + 1 for forks in bare.values() for gate in forks if gate in outside}

        #: The function as a drawn warp usually runs it.
        self.usual = self._usual_flow(gates)
        self.spans = list(self._spans())
        self.gates = set(gates)
        #: The probes' own instructions.
        self.own = self._bodies | self._preparations(self.gates) | self._ties()

    def _follow_sites(self, sites: Mapping[str, Site]) -> None:
        for index, each in enumerate(self._flow.code):
            users = [(index, name) for name in each.sources if name in sites and not each.copies]
            for register, sources in zip(each.writes, each.copies, strict=False):
                for name in sites.keys() & sources:
                    self.sites.add(sites[name])
                    users += [(user, name) for user, _ in self._flow.uses(index, register)]
            for user, name in users:
                self.sites.add(sites[name])
                self._sites_used[user].add(sites[name])

    def _gates_after(self, read: int) -> list[int]:
        """The gates between the closing read of a probe with no cursor and the use of its site. Others have none."""
        code = self._flow.code
        forks: list[int] = []
        loaded = drawn = False
        for index in range(read + 1, len(code)) if code[read].reads_clock else ():
            each = code[index]
            if drawn and index in self._sites_used:
                return forks
            if each.reads_clock or not each.falls_through or (each.decides if drawn else each.reads_active_lanes):
                break
            loaded |= each.kind == "global load"
            if each.decides:
                forks.append(index)
                drawn = loaded
        return []

    def _begins_probe(self, read: int) -> bool:
        """Whether a branch leads to the read, and a site's address is used before the next read of the clock."""
        flow, code = self._flow, self._flow.code
        if not any(code[index].forks for index in flow.previous[flow.block_start(read)]):
            return False
        if code[read].reads_clock:
            after = closure(flow.next[read], lambda index: () if code[index].reads_clock else flow.next[index])
            return not after.isdisjoint(self._sites_used)

        # With totals only, a mark needs no clock. It reads the active lanes, and does no work until it uses its site,
        # just behind the branch to its rare path.
        def onward(node: tuple[int, int]) -> list[tuple[int, int]]:
            each, forks = code[node[0]], node[1] + code[node[0]].decides
            stops = each.kind not in _PLAIN or each.reads_clock or forks > 1
            return [] if stops else [(after, forks) for after in flow.next[node[0]]]

        after = {index for index, _ in closure([(read, 0)], onward)}
        return any(site.kind == "mark" for index in after for site in self._sites_used.get(index, ()))

    def _usual_flow(self, gates: Mapping[int, int]) -> Flow:
        """Every gate leads into its probe, of which only the shortest way to each instruction after it is left."""
        flow = self._flow
        successors = [[] if index in self._bodies else after for index, after in enumerate(flow.next)]
        for gate, head in gates.items():
            successors[gate] = [head]
            came_from = {head: gate}
            queue = [head]
            for index in queue:
                for each in flow.next[index] if index in self._bodies else ():
                    if each not in came_from:
                        came_from[each] = index
                        queue.append(each)
            for index in (each for each in queue if each not in self._bodies or not flow.next[each]):
                while index != head and index not in successors[came_from[index]]:
                    successors[came_from[index]].append(index)
                    index = came_from[index]
        return Flow(flow.code, successors, flow.labels)

    def _spans(self) -> Iterator[Span]:
        flow = self._flow
        for end, starts in sorted(_starts(self.usual, _LOW).items()):
            head = self._bare_heads.get(end, end)
            body = closure(self._bodies & {head}, lambda index: self._bodies.intersection(flow.next[index]))
            if self._ends_cursor(head):
                continue
            used = Counter(site for index in body for site in self._sites_used.get(index, ()))
            bare = all(site.kind != "cursor" for site in used)
            # A probe also names any site whose counter it takes over, but less often than its own.
            ranked = [(site, count) for site, count in used.most_common() if site.kind != "cursor"]
            if ranked and all(count < ranked[0][1] for _, count in ranked[1:]):
                for start in sorted(starts):
                    yield Span(ranked[0][0], start, end, bare, self.usual.between(start, end, starts))

    def _ends_cursor(self, head: int) -> bool:
        """The end of a cursor always looks for lanes with equal sums. A TOC does so only in its rare path."""
        code = self._flow.code

        def onward(index: int) -> set[int]:
            return {each for each in self._bodies.intersection(self.usual.next[index]) if not code[each].reads_clock}

        return any(code[index].opcode == "MATCH" for index in closure(self._bodies & {head}, onward))

    def _serving_only(self, readers: set[int], candidates: set[int]) -> set[int]:
        """The candidates whose results reach `readers` and nothing else."""
        serving = self._flow.feeding(readers, candidates)
        return serving - self.usual.feeding(set(range(len(self._flow.code))) - readers - serving, serving)

    def _preparations(self, gates: set[int]) -> set[int]:
        """The draw, and what else the compiler works out for a probe ahead of its gate."""
        plain = {index for index, each in enumerate(self._flow.code) if each.kind in (*_PLAIN, "global load")}
        return self._serving_only(self._bodies | gates, plain - self._bodies)

    def _ties(self) -> set[int]:
        """A tie is a LOP3 with the clock at a TIC, and at a TOC a tree of them that only a PMTRIG reads."""
        code = self._flow.code
        folds = {index for index, each in enumerate(code) if each.opcode.endswith("LOP3")} - self._bodies
        triggers = {index for index, each in enumerate(code) if each.opcode == "PMTRIG"}
        starts = {span.start for span in self.spans}
        timed = {user for start in starts for user, _ in self.usual.uses(start, code[start].writes[0])}
        return folds & timed | self._serving_only(triggers, folds)


def _starts(flow: Flow, half: int) -> dict[int, set[int]]:
    """For each clock read, those whose `half` is subtracted from it.

    The usual path may leave the high halves to a rare one. Rare paths subtract the low halves of other reads too.
    """
    added: dict[int, set[int]] = defaultdict(set)
    subtracted: dict[int, set[int]] = defaultdict(set)
    for read, each in enumerate(flow.code):
        if each.reads_clock:
            for user, register in flow.uses(read, each.writes[half]):
                (subtracted if register in flow.code[user].negated else added)[user].add(read)
    starts: dict[int, set[int]] = defaultdict(set)
    for user in added.keys() & subtracted.keys():
        for end in added[user]:
            starts[end] |= subtracted[user]
    return dict(starts)
