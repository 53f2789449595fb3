"""Finds each region's two clock reads in a function, and tells the probe's instructions from the user's.

A region ends in a 16-byte store whose last word is its tag: a PRMT of the site's address with the start's high half.
That ties the site to the opening read, however the compiler has unrolled, inlined or spilled. The closing read is the
store's third word, or on the bare path the last one before the store.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from .flow import Flow, closure
from .instruction import registers
from .sites import Site

_ENTRY_WORDS = 4


class Span(NamedTuple):
    site: Site
    start: int
    end: int
    bare: bool


class Probes:
    def __init__(self, flow: Flow, sites: Mapping[str, Site]) -> None:
        self._flow = flow
        self._sites = sites
        code = flow.code
        stores = {
            index: list(self._spans(index))
            for index, each in enumerate(code)
            if each.kind == "global store" and "128" in each.modifiers
        }
        self.spans = sorted({span for spans in stores.values() for span in spans}, key=lambda span: span.end)
        named = {name for each in code for names in (each.sources, *each.copies) for name in names}
        #: The sites whose address the code takes.
        self.sites = {sites[name] for name in named & sites.keys()}

        # Other stores are the probe's if their address comes from the same claim, or ticket, as an entry's.
        addressing = {store: self._addressing(store) for store in stores} if self.spans else {}
        own = {index for store, feeding in addressing.items() if stores[store] for index in feeding}
        claims = {index for index in own if code[index].kind == "atomic"}
        own.update(index for feeding in addressing.values() if claims & feeding for index in feeding)
        users = self._users()
        # A tie is a LOP3 with the clock at a TIC, and at a TOC a tree of them that only a PMTRIG reads.
        ties: set[int] = set()
        for index in reversed(range(len(code))):
            folds = code[index].opcode == "LOP3" and users[index] and ties.issuperset(users[index])
            if folds or code[index].opcode == "PMTRIG":
                ties.add(index)
        own |= ties
        own.update(user for span in self.spans for user in users[span.start] if code[user].opcode == "LOP3")

        # Integer work on nothing but constants and clocks is the probe's tally, or at most a loop's counter.
        fed = closure((index for index in range(len(code)) if self._is_input(index)), users.__getitem__)
        own.update(index for index, each in enumerate(code) if each.kind == "integer" and index not in fed)
        #: The probe's own instructions.
        self.own = own

    def _users(self) -> dict[int, list[int]]:
        users = defaultdict(list)
        for index in range(len(self._flow.code)):
            for writer in self._flow.inputs(index):
                users[writer].append(index)
        return users

    def _is_input(self, index: int) -> bool:
        each = self._flow.code[index]
        if each.kind not in ("integer", "move", "control") and not each.copies:
            return True
        clocks = ("SR_CLOCKLO", "SR_GLOBALTIMERLO")
        return any("c[0x0]" in source or (source.startswith("SR_") and source not in clocks) for source in each.sources)

    def _makers(self, index: int, names: Iterable[str]) -> set[int]:
        return {each for name in names for each in self._flow.origins(index, name) if isinstance(each, int)}

    def _addressing(self, store: int) -> set[int]:
        """The store, and all that works out where it goes and whether it runs."""
        code = self._flow.code
        seeds = self._makers(store, registers(code[store].sources[0]) + registers(code[store].guard))
        return closure(seeds, lambda index: self._makers(index, code[index].reads)) | {store}

    def _clocks(self, origins: set[int | str]) -> set[int]:
        return {each for each in origins if isinstance(each, int) and self._flow.code[each].reads_clock}

    def _spans(self, store: int) -> Iterator[Span]:
        flow = self._flow
        words = registers(flow.code[store].sources[-1], _ENTRY_WORDS)
        tags = set(self._tags(store, words[-1], depth=2)) if words else set()
        if not tags:
            return
        ends = self._clocks(flow.origins(store, words[2]))
        bare = not ends
        if bare:
            before = closure([store], lambda index: () if flow.code[index].reads_clock else flow.previous[index])
            ends = {index for index in before if flow.code[index].reads_clock}
        # The trailer has words that are never set, whose registers may still hold a tag. It holds no start.
        starts = self._clocks(flow.origins(store, words[1 if bare else 0]))
        yield from (Span(site, start, end, bare) for site, start in tags if start in starts for end in ends - {start})

    def _tags(self, index: int, operand: str, depth: int) -> Iterator[tuple[Site, int]]:
        """On the fast path a second PRMT adds the end's high byte to the tag."""
        for origin in self._flow.origins(index, operand):
            if isinstance(origin, int) and self._flow.code[origin].opcode in ("PRMT", "UPRMT"):
                sources = self._flow.code[origin].sources
                merged = {each for source in sources for each in self._flow.origins(origin, source)}
                sites = [self._sites[each] for each in merged if isinstance(each, str) and each in self._sites]
                yield from ((site, start) for site in sites for start in self._clocks(merged))
                if not sites and depth > 1:
                    yield from (tag for source in sources for tag in self._tags(origin, source, depth - 1))
