"""The call sites in a cubin, read from its ELF symbols and relocations."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import Symbol, SymbolTableSection

#: The first bytes and the layout of `struct site` in include/cutictoc/detail/site.hpp.
SIGNATURE = b"CTICTOC2"
_LAYOUT = struct.Struct("<8sII128s96s16x256s")
_KINDS = ("region", "mark", "token", "cursor")


class Site(NamedTuple):
    name: str
    kind: str
    file: str
    line: int


def sites_by_operand(cubin: BinaryIO) -> dict[str, Site]:
    """Code names a site either by its symbol, or by the slot of constant bank 4 that holds the site's address."""
    elf = ELFFile(cubin)
    table = elf.get_section_by_name(".symtab")
    symbols = list(table.iter_symbols()) if isinstance(table, SymbolTableSection) else []
    sites = dict(_sites(elf, symbols))
    operands = {f"32@lo({symbols[number].name})": site for number, site in sites.items()}
    for name in (".rel.nv.constant4", ".rela.nv.constant4"):
        if isinstance(slots := elf.get_section_by_name(name), RelocationSection):
            for slot in slots.iter_relocations():
                if slot["r_info_sym"] in sites:
                    operands[f"c[0x4][{slot['r_offset']:#x}]"] = sites[slot["r_info_sym"]]
    return operands


def _sites(elf: ELFFile, symbols: list[Symbol]) -> Iterator[tuple[int, Site]]:
    """Each site with the number of its symbol. The sites lie among the initialised `__device__` variables."""
    section = elf.get_section_index(".nv.global.init")
    if section is None:
        return
    data = elf.get_section(section).data()
    for number, symbol in enumerate(symbols):
        offset = symbol["st_value"]
        if symbol["st_shndx"] == section and symbol["st_size"] == _LAYOUT.size and data.startswith(SIGNATURE, offset):
            _, line, kind, *texts = _LAYOUT.unpack_from(data, offset)
            name, _, file = (text.partition(b"\0")[0].decode(errors="replace") for text in texts)
            yield number, Site(name.strip(), _KINDS[kind], file, line)
