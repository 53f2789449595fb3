"""The probe's PTX, which the build compiles from kernels/pasted/probe.cu."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from .flow import opcode
from .syntax import NAME, RefusedError, Statement, parse

OLDEST_TARGET = 75
#: The probe's stores have cache hints, which need this version of PTX.
OLDEST_VERSION = (7, 4)
#: A pragma of nvcc's that such a version lacks.
_NEWER_HINT = "used_bytes_mask"
_DONE = "$Lcutictoc_done"


class Pieces:
    def __init__(self, text: str) -> None:
        module = parse(text)
        #: The settings and the anchor, by which a profiler finds the module.
        self.variables = "\n".join(item.text for item in module.items if item.kind == "variable")
        self._bodies = {name.removeprefix("piece_"): _pasteable(item.body) for name, item in module.kernels.items()}
        #: How many counters each piece that ends a cursor looks at.
        self.counter_counts = sorted(int(name[4:]) for name in self._bodies if name.startswith("end_"))
        self.has_batches = "record_batch" in self._bodies

    def paste(self, name: str, operands: Mapping[str, str] | None = None) -> str:
        """The piece in a scope of its own, with `operands` in place of some of its named registers."""
        given = operands or {}
        return re.sub(r"\bcutictoc_(\w+)", lambda found: given.get(found[1], found[0]), self._bodies[name])


def _pasteable(body: list[Statement]) -> str:
    labels = {each.word for each in body if each.kind == "label"}
    lines = []
    for each in body:
        if opcode(each) == "ret":
            lines += [] if each is body[-1] else [f"{'@' * bool(each.guard)}{each.guard} bra {_DONE};"]
        elif _NEWER_HINT not in each.text and (each.kind != "declaration" or "cutictoc_" not in each.text):
            lines.append(NAME.sub(lambda found: "$Lcutictoc" * (found[0] in labels) + found[0], each.text))
    text = "\n".join(lines)
    return f"{{\n{text}\n{f'{_DONE}:' if _DONE in text else ''}\n}}"


@cache
def _read(architecture: int) -> Pieces:
    path = Path(__file__).parents[1] / f"probe_{architecture}.ptx"
    if not path.exists():
        raise RefusedError("this cutictoc was built without CUDA, and so has no probe to paste")
    return Pieces(path.read_text(encoding="utf-8"))


def pieces_for(architecture: int) -> Pieces:
    return _read(80 if architecture >= 80 else OLDEST_TARGET)
