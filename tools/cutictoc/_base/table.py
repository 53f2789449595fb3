"""Tables of plain text."""

from collections.abc import Sequence

from .text import columns_taken, one_line


def table(header: Sequence[str], rows: Sequence[Sequence[str]], align: str) -> str:
    """`align` has a `<` or a `>` for each column."""
    lines = [[one_line(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(columns_taken, column)) for column in zip(*lines, strict=True)]

    def padded(cell: str, width: int, side: str) -> str:
        fill = " " * (width - columns_taken(cell))
        return cell + fill if side == "<" else fill + cell

    return "\n".join("  ".join(map(padded, line, widths, align)).rstrip() for line in lines)
