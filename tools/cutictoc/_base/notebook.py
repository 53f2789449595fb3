"""A summary as a table for notebooks."""

from collections.abc import Iterable, Sequence
from html import escape

from cutictoc._native import Summary, has_caveats, time_text

from .text import one_line

_MOST_ROWS = 200


def summary_html(summary: Summary, remarks: Iterable[str] = ()) -> str:
    """A table of the regions, then the `remarks`, then the whole text of the summary in a part that folds out."""
    rows = summary.rows
    names = {kernel.kernel: kernel.name for kernel in summary.kernels}
    cells = [
        [
            "CPU" if row.device < 0 else f"GPU {row.device}",
            names[row.kernel],
            row.label,
            row.role,
            row.region,
            "" if row.share is None else f"{row.share:.1%}",
            f"{row.duration.count:,}",
            time_text(row.duration.mean_ns),
            *(time_text(ns) if row.samples else "" for ns in (row.duration.p50_ns, row.duration.p99_ns)),
            time_text(row.duration.max_ns),
        ]
        for row in rows[:_MOST_ROWS]
    ]
    head = _row("th", ["device", "kernel", "label", "role", "region", "share", "count", "mean", "p50", "p99", "max"])
    body = "".join(_row("td", row) for row in cells)
    more = [f"{len(rows) - len(cells):,} more rows are in the whole summary."] if len(rows) > len(cells) else []
    text = f"<pre>{escape(str(summary))}</pre>"
    if rows:
        notes = "".join(f"<p>{escape(one_line(remark))}</p>" for remark in (*more, *remarks))
        whole = f"<details{' open' * has_caveats(summary)}><summary>The whole summary</summary>{text}</details>"
        text = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>{notes}{whole}"
    # Without these classes, a notebook typesets what stands between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{text}</div>'


def _row(tag: str, cells: Sequence[str]) -> str:
    sides = ["left"] * 5 + ["right"] * (len(cells) - 5)
    shown = (
        f'<{tag} style="text-align: {side}">{escape(one_line(cell))}</{tag}>'
        for side, cell in zip(sides, cells, strict=True)
    )
    return f"<tr>{''.join(shown)}</tr>"
