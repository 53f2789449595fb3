"""The call sites in a cubin, read from its ELF symbols and relocations."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import Symbol, SymbolTableSection

from cutictoc._base.site import FULL_NAME_WORD, KINDS, LAYOUT, SIGNATURE

_VARIABLES = ".nv.global.init"


class Site(NamedTuple):
    name: str
    kind: str
    file: str
    line: int


class SiteTable(NamedTuple):
    """Both members go by each SASS operand that stands for the low half of a site's address."""

    sites: dict[str, Site]
    #: The full name of the function that holds the site. It tells the instances of a template apart.
    holders: dict[str, str]


def read_sites(cubin: BinaryIO) -> SiteTable:
    """Code names a site either by its symbol, or by the slot of constant bank 4 that holds the site's address."""
    elf = ELFFile(cubin)
    table = elf.get_section_by_name(".symtab")
    symbols = list(table.iter_symbols()) if isinstance(table, SymbolTableSection) else []
    found = {number: (site, holder) for number, site, holder in _sites(elf, symbols)}
    operands = {f"32@lo({symbols[number].name})": number for number in found}
    for offset, number in _relocations(elf, ".nv.constant4"):
        if number in found:
            operands[f"c[0x4][{offset:#x}]"] = number
    return SiteTable(
        {operand: found[number][0] for operand, number in operands.items()},
        {operand: found[number][1] for operand, number in operands.items()},
    )


def _relocations(elf: ELFFile, section: str) -> Iterator[tuple[int, int]]:
    """Each offset in a section that holds a symbol's address, with the symbol's number."""
    for kind in (".rel", ".rela"):
        if isinstance(table := elf.get_section_by_name(kind + section), RelocationSection):
            yield from ((each["r_offset"], each["r_info_sym"]) for each in table.iter_relocations())


def _sites(elf: ELFFile, symbols: list[Symbol]) -> Iterator[tuple[int, Site, str]]:
    """Each site with its symbol's number and its holder. The sites lie among the initialised `__device__` variables."""
    section = elf.get_section_index(_VARIABLES)
    if section is None:
        return
    data = elf.get_section(section).data()
    pointers = dict(_relocations(elf, _VARIABLES))
    for number, symbol in enumerate(symbols):
        offset = symbol["st_value"]
        if symbol["st_shndx"] == section and symbol["st_size"] == LAYOUT.size and data.startswith(SIGNATURE, offset):
            _, line, kind, name, holder, _, size, file = LAYOUT.unpack_from(data, offset)
            if (pointer := pointers.get(offset + 8 * FULL_NAME_WORD)) is not None:
                start = symbols[pointer]["st_value"]
                holder = data[start : start + size]
            yield number, Site(_text(name).strip(), KINDS[kind], _text(file), line), _text(holder)


def _text(stored: bytes) -> str:
    return stored.partition(b"\0")[0].decode(errors="replace")
