"""Gives kernels probes: one kernel in a module of its own, or those of a whole file."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from .batches import plan_batches
from .by_lines import plan_by_lines
from .by_markers import plan_by_markers
from .by_structure import plan_by_structure
from .data import Data, KernelName
from .effects import may_wait_for_blocks
from .extract import AddressOf, Sharing, needed_by, share_variables, with_addresses
from .flow import Flow, opcode
from .names import name_of
from .paste import Paster
from .pieces import OLDEST_TARGET, OLDEST_VERSION, Pieces, pieces_for
from .roles import cursors_of
from .sources import Sources
from .syntax import Item, Module, RefusedError

#: The registers of one lane of one of an SM's four schedulers, the step in which they are given out, and the most
#: that a thread can have.
_LANE_REGISTERS, _REGISTER_STEP, _MOST_REGISTERS = 512, 8, 255
HAS_PROBE = "its code has the probe already"
_OWN_LIMIT = re.compile(r"\.maxnreg\s+(\d{1,9})")


@dataclass
class Request:
    #: Whether a kernel with no regions of its own gets some.
    auto: bool = False
    name: KernelName | None = None
    sources: Sources = field(default_factory=Sources)
    #: The original's registers, the threads of its block, and how many blocks fit on an SM. Zero if unknown.
    registers: int = 0
    threads: int = 0
    blocks: int = 0
    #: Whether passes may wait in registers, to be recorded in batches.
    batches: bool = False
    #: Without it, the copy has its own variables.
    address_of: AddressOf | None = None


class Copy(NamedTuple):
    ptx: str
    #: As in `Sharing`.
    constants: list[str]


def copy_with_probes(module: Module, symbol: str, request: Request) -> Copy | None:
    """Returns None if the kernel has no regions and is to get none. Raises `RefusedError` if it cannot get them."""
    kernel = module.kernels.get(symbol)
    if kernel is None:
        raise RefusedError("it has no PTX")
    items = needed_by(module, kernel)
    data = Data(request.sources)
    rewritten = _rewrite(module, kernel, items, request, data)
    if rewritten is None:
        return None
    sharing = share_variables(items, request.address_of) if request.address_of else Sharing({}, [])
    texts = [_settings(module), _pieces(module).variables, data.text()]
    for item in items:
        if item.kind in ("kernel", "function"):
            header, body = rewritten if item is kernel else (item.header, "\n".join(each.text for each in item.body))
            texts.append(f"{header}\n{{\n{with_addresses(body, sharing.addresses)}\n}}")
        elif not (item.names and sharing.addresses.keys() >= set(item.names)):
            texts.append(item.text)
    # The line table names its functions in this section. The other sections describe code that is not here.
    texts += [item.text for item in module.items if item.kind == "file" or item.names == (".debug_str",)]
    return Copy("\n".join(texts) + "\n", sharing.constants)


def file_with_probes(
    module: Module, auto: bool, chosen: Callable[[str], bool], name_for: Callable[[str], KernelName] = name_of
) -> tuple[str | None, dict[str, str]]:
    """Returns the text, or None if no kernel got probes, and for each symbol that was chosen why it got none."""
    sources = Sources()
    data = Data(sources)
    texts, reasons = [], {}
    for item in module.items:
        text = item.text
        if item.kind == "kernel" and chosen((name := name_for(item.names[0])).plain):
            try:
                rewritten = _rewrite(module, item, needed_by(module, item), Request(auto, name, sources), data)
                reasons[item.names[0]] = "" if rewritten else "it has no regions"
                text = "{}\n{{\n{}\n}}".format(*rewritten) if rewritten else text
            except RefusedError as error:
                reasons[item.names[0]] = str(error)
        texts += [text] * (item.kind != "setting")
    if all(reasons.values()):
        return None, reasons
    return "\n".join([_settings(module), _pieces(module).variables, data.text(), *texts]) + "\n", reasons


def _architecture(module: Module) -> int:
    found = re.search(r"\bsm_(\d{2,3})[a-z]?\b", module.settings["target"])
    if not found:
        raise RefusedError(f"its target {module.settings['target']!r} is unknown")
    return int(found[1])


def _pieces(module: Module) -> Pieces:
    return pieces_for(_architecture(module))


def _settings(module: Module) -> str:
    version = max(tuple(map(int, re.findall(r"\d+", module.settings["version"]))), OLDEST_VERSION)
    target = module.settings["target"] if _architecture(module) >= OLDEST_TARGET else f"sm_{OLDEST_TARGET}"
    return f".version {'.'.join(map(str, version))}\n.target {target}\n.address_size 64"


def _check(module: Module, kernel: Item, items: list[Item]) -> None:
    used = (name for item in items if item.space for name in item.names)
    if any("8cutictoc6detail" in name for name in used) or any(
        "cutictoc_anchor" in item.names for item in module.items
    ):
        raise RefusedError(HAS_PROBE)
    if module.settings.get("address_size") != "64":
        raise RefusedError("its addresses do not have 64 bits")
    if "debug" in module.settings["target"]:
        raise RefusedError("it was compiled for a debugger")
    for item in items:
        called = item is not kernel
        if called and any(each.kind == "marker" for statement in item.body for each in statement.walk()):
            raise RefusedError(f"it has a marker in {name_of(item.names[0]).plain}, a function that was not inlined")
        for each in item.instructions():
            if called and opcode(each) == "exit":
                raise RefusedError("a function that it calls can end the thread")
            if _architecture(module) < 70 and ".volatile.shared" in each.word:
                raise RefusedError("its PTX is for a GPU whose lanes ran in step, and it may count on that")


def _rewrite(module: Module, kernel: Item, items: list[Item], request: Request, data: Data) -> tuple[str, str] | None:
    """The kernel's new header and body."""
    has_markers = any(each.kind == "marker" for item in items for outer in item.body for each in outer.walk())
    if not (request.auto or has_markers or any(request.sources.nest(each.frames) for each in kernel.body)):
        return None
    _check(module, kernel, items)
    flow = Flow(kernel.body)
    cursors = cursors_of(flow, request.sources)
    plan = plan_by_markers(flow, cursors) or plan_by_lines(flow, cursors, request.sources)
    name = request.name or name_of(kernel.names[0])
    plan = plan or plan_by_structure(flow, cursors)
    if request.batches and _pieces(module).has_batches:
        plan_batches(flow, plan, kernel.header)
    body = Paster(flow, plan, _pieces(module), data, name).body()
    return _limited(kernel, _register_limit(flow, request)), body


def _register_limit(flow: Flow, request: Request) -> int:
    """As many blocks must fit on an SM as before, since the probe's spills cost less than a lost block.

    For blocks that may wait for each other, that must hold whatever the size of a later launch's blocks.
    """
    warps = -(-max(request.blocks, 1) * -(-request.threads // 32) // 4)
    if request.registers and may_wait_for_blocks(flow):
        warps = max(warps, _LANE_REGISTERS // (-(-request.registers // _REGISTER_STEP) * _REGISTER_STEP))
    return _LANE_REGISTERS // min(max(warps, 1), 16) // _REGISTER_STEP * _REGISTER_STEP


def _own_limit(kernel: Item) -> int:
    own = _OWN_LIMIT.search(kernel.header)
    return int(own[1]) if own else _MOST_REGISTERS


def _limited(kernel: Item, limit: int) -> str:
    """A kernel that hands registers from warp to warp keeps its own count."""
    hands_on = any(opcode(each) == "setmaxnreg" for each in kernel.instructions())
    if hands_on or limit >= _own_limit(kernel):
        return kernel.header
    return f"{_OWN_LIMIT.sub('', kernel.header)}\n.maxnreg {limit}"
