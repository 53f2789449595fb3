"""PTX for the tests of the pass: small kernels by hand, random ones, and a walk through a kernel's probes."""

import random
import re

from cutictoc._ptx.rewrite import Request, copy_with_probes
from cutictoc._ptx.sources import Sources
from cutictoc._ptx.syntax import parse
from toolchain import run, tool

LOAD = "ld.global.f32 %f1, [%rd1];"
STORE = "st.global.f32 [%rd1], %f1;"
BARRIER = "bar.sync 0;"


def kernel(*lines, before="", target="sm_90", file="k.py", whole_warps=False):
    """%p1 differs from lane to lane, unless the kernel has `whole_warps`."""
    return "\n".join(
        [
            f".version 8.0\n.target {target}\n.address_size 64",
            before,
            f".visible .entry k(.param .u64 p){' .reqntid 64, 2' * whole_warps}\n{{",
            ".reg .pred %p<4>; .reg .b32 %r<8>; .reg .f32 %f<8>; .reg .b64 %rd<4>;",
            f"ld.param.u64 %rd1, [p]; mov.u32 %r1, %{'ctaid' if whole_warps else 'tid'}.x; setp.eq.u32 %p1, %r1, 0;",
            *lines,
            f'}}\n.file 1 "{file}"\n',
        ]
    )


def probed(text, source=None, **request):
    copy = copy_with_probes(parse(text), "k", Request(sources=Sources(lambda _: source), **request))
    return copy and copy.ptx


def assemble(text, folder):
    """Returns ptxas's report."""
    (folder / "k.ptx").write_text(text)
    target = re.search(r"\.target (\w+)", text)[1]
    return run(tool("ptxas"), "-v", f"-arch={target}", folder / "k.ptx", "-o", folder / "k.cubin").stdout


def random_kernel(seed, whole_warps=False):
    """Jumps go anywhere, and each piece of work has a random line of `RANDOM_SOURCE`."""
    chance = random.Random(seed)
    size = chance.randint(2, 9)
    lines = []
    for block in range(size):
        lines.append(f"B{block}:")
        for _ in range(chance.randint(0, 3)):
            work = [LOAD, STORE, BARRIER, "add.u32 %r2, %r2, 1;", "ex2.approx.f32 %f2, %f2;" * 40]
            if chance.random() < 0.05:
                work = ["wgmma.mma_async.sync.aligned.m64n8k16 %f3; wgmma.commit_group; wgmma.wait_group 0;"]
            lines += [f".loc 1 {chance.randint(1, 9)} 0", chance.choice(work), f"mov.b32 %r7, {len(lines)};"]
        target = f"B{chance.randrange(size)}"
        lines.append(chance.choice([f"@%p1 bra {target};", f"@%p1 bra {target};", "@%p1 ret;", f"bra {target};", ""]))
    return kernel(*lines, "ret;", whole_warps=whole_warps)


RANDOM_SOURCE = """def k():
    with region("a"):
        work()
        with region("inner"):
            work()
    work()
    with region("b"):
        work()
    work()
"""


def walk(text, seed, drawn=True, most_steps=3000, branches=None):
    """Follows one warp through a kernel whose probe's pieces are single words, as `Skeleton` makes them.

    Returns the kernel's own instructions that ran, the recorded passes with their start and end, and the pieces.
    """
    chance = random.Random(seed)
    body = [each for each in parse(text).kernels["k"].body if each.kind in ("label", "instruction")]
    labels = {each.word: at for at, each in enumerate(body) if each.kind == "label"}
    own, peeked, warp, at = [], [], Warp(drawn), 0
    passes, pieces, values = warp.passes, warp.pieces, warp.values
    for _ in range(most_steps):
        each, at = body[at], at + 1
        operands = each.operands.split(", ")
        is_taken = not each.guard
        if "cutictoc" in each.guard:
            is_taken = bool(values[each.guard.lstrip("!")]) != each.guard.startswith("!")
        elif each.guard:
            holds = peeked.pop() if peeked else next(branches) if branches else chance.random() < 0.5
            peeked += [holds] * ("cutictoc_skip" in each.operands)  # The kernel's own branch follows that probe.
            is_taken = holds != each.guard.startswith("!")
        if each.kind == "label" or not is_taken:
            continue
        if each.word == "ret":
            return own, passes, [*pieces, "ret"]
        if each.word == "bra":
            at = labels[each.operands]
        elif each.word.startswith("piece."):
            warp.run(each.word.removeprefix("piece."), operands)
        elif "cutictoc" in each.operands:
            value = values.get(operands[1], 0 if operands[1] == "0" else operands[1])
            values[operands[0]] = not value if each.word.startswith(("setp", "not")) else value
        else:
            own.append(each.text)
    return own, passes, pieces


class Warp:
    """What the probe's pieces do. The clock counts the pieces that have run."""

    def __init__(self, drawn):
        self.passes, self.pieces, self.values, self.batch = [], [], {"cutictoc_drawn": drawn}, None

    def run(self, name, operands):
        self.pieces.append(name)
        if name in ("begin", "begin_batches", "read_start", "read_end"):
            self.values["cutictoc_clock"] = len(self.pieces)
        elif name == "record":
            self.passes.append((self.values[operands[0]], self.values[operands[1]], self.values["cutictoc_clock"]))
        elif name == "add_to_batch":
            self.batch.append((operands[0], self.values[operands[1]], self.values["cutictoc_clock"]))
            assert len(self.batch) <= 32
        elif name == "check_room":
            self.values["cutictoc_has_room"] = len(self.batch) + int(operands[0]) <= 32
        elif name == "new_batch":
            self.batch = []
        elif name in ("record_batch", "last_batch"):
            self.passes += [(self.values[site], start, end) for site, start, end in self.batch]


class Skeleton:
    """Stands in for the probe's pieces."""

    variables, counter_counts, has_batches = "", (31,), True

    def paste(self, name, operands=None):
        named = [operands["count"]] if name == "check_room" else []
        if name in ("record", "add_to_batch"):
            named = [f"cutictoc_site{operands['index']}", operands["start"]]
        return f"piece.{name} {', '.join(named)};"
