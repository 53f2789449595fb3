"""The source lines of instructions, which nvdisasm prints for code that was built with -lineinfo."""

import re
from collections.abc import Iterable, Sequence

Frame = tuple[str, int]  # a file and a line

_LINE_OR_ADDRESS = re.compile(r'//## File "(.*?)", line (\d+)|^\s*/\*([0-9a-f]+)\*/', re.MULTILINE)


def frames_by_address(listing: str) -> dict[int, Sequence[Frame]]:
    """For each instruction, its own line and then those of the calls that it was inlined into."""
    found: dict[int, Sequence[Frame]] = {}
    current: list[Frame] = []
    coming: list[Frame] = []
    for file, line, address in _LINE_OR_ADDRESS.findall(listing):
        if address:
            current, coming = coming or current, []
            found[int(address, 16)] = current
        else:
            coming.append((file, int(line)))
    return found


def line_in(frames: Iterable[Frame], files: Iterable[str]) -> Frame:
    """The innermost frame that lies in one of `files`, or ("", 0). The compiler may know a file by another path."""
    by_name = {file.rpartition("/")[2]: file for file in files}
    return next(
        ((by_name[name], line) for file, line in frames if (name := file.rpartition("/")[2]) in by_name), ("", 0)
    )
