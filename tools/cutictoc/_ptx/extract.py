"""Takes one kernel out of a module, with all that it needs, so that its copy can be loaded beside the original."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from cutictoc._base.graphs import closure

from .flow import opcode
from .syntax import NAME, Item, Module, RefusedError, without_comments

#: Returns the address of a variable of the original module, or zero if the driver does not tell it.
AddressOf = Callable[[str], int]

#: Strings and tables, which nothing writes to.
_COMPILERS_OWN = re.compile(r"\$str|_\$_|__cudart_|__unnamed_|__const_\$_|.*(__PRETTY_FUNCTION__|__func__)")


class Sharing(NamedTuple):
    #: The addresses of the original's global variables that the copy uses.
    addresses: dict[str, int]
    #: The constant variables that must be copied from the original before each launch.
    constants: list[str]


def needed_by(module: Module, kernel: Item) -> list[Item]:
    """The functions and variables that a kernel names, also through others, in the module's order."""
    by_name: dict[str, list[Item]] = {}
    for item in module.items:
        if item.kind in ("kernel", "function", "prototype", "variable"):
            for name in item.names:
                by_name.setdefault(name, []).append(item)

    def named_by(item: Item) -> list[Item]:
        return [each for name in set(NAME.findall(without_comments(item.text))) for each in by_name.get(name, ())]

    found = closure([kernel], named_by)
    return [item for item in module.items if item in found]


def share_variables(items: list[Item], address_of: AddressOf) -> Sharing:
    _refuse_code_addresses(items)
    sharing = Sharing({}, [])
    for item in items:
        if item.kind != "variable" or item.space not in ("global", "const"):
            continue
        if re.search(r"\.(texref|surfref|samplerref)\b", item.text):
            raise RefusedError("it uses a texture or surface reference")
        for name in item.names:
            if _COMPILERS_OWN.match(name):
                continue
            if not (address := address_of(name)):
                raise RefusedError(f"its variable {name} cannot be shared with a copy")
            if item.space == "const":
                sharing.constants.append(name)
            else:
                sharing.addresses[name] = address
    return sharing


def _refuse_code_addresses(items: Iterable[Item]) -> None:
    """The address of a function means nothing in another module."""
    functions = {item.names[0] for item in items if item.kind in ("kernel", "function")}
    for item in items:
        indirect = re.search(r"\.(callprototype|calltargets)\b", item.text)
        operands = (each.operands for each in item.instructions() if opcode(each) == "mov")
        if indirect or any(functions.intersection(NAME.findall(each)) for each in operands):
            raise RefusedError("it takes the address of a function, or calls through one")


def with_addresses(body: str, addresses: dict[str, int]) -> str:
    """A function's body, in which a register holds the address of each shared variable."""
    named = set(NAME.findall(body)) if addresses else set()
    registers = {name: f"cutictoc_variable{n}" for n, name in enumerate(addresses) if name in named}
    if not registers:
        return body
    setup = [f".reg .b64 {register}; mov.b64 {register}, {addresses[name]:#x};" for name, register in registers.items()]
    return "\n".join([*setup, NAME.sub(lambda found: registers.get(found[0], found[0]), body)])
