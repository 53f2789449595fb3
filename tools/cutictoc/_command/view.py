"""Write one HTML file to explore and share, and open it.

The page works offline. It has the kernels, their regions and the findings, a timeline from the whole run down to
cycles, and the text of the source files. With a second capture, it compares the two.

examples:
  cutictoc view gemm.arrows
  cutictoc view gemm.arrows -o share.html --no-source --kernel gemm
  cutictoc view before.arrows after.arrows
"""

import argparse
import os
import webbrowser
from pathlib import Path

from cutictoc._base.errors import UsageError
from cutictoc._base.text import counted, listed

from . import common


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    common.add_file(parser)
    add("after", metavar="AFTER", type=Path, nargs="?", help="a later capture, to compare with FILE")
    common.add_output(parser, "the page (default: FILE's name, ending in .html)", required=False)
    add("--no-source", action="store_true", help="leave the text of the source files out")
    add("--source-root", metavar="FOLDER", type=Path, help="where the source files are, if they have moved")
    add("--binary", metavar="PROGRAM", type=Path, help="add each region's SASS from this program or library")
    add("--max-samples", metavar="N", type=common.count, help="keep whole launches past this (default: 12 million)")
    common.add_unit(parser, "what the comparison of two captures is in")
    add("--no-open", action="store_true", help="do not start a browser")
    common.add_filters(parser)


def _default_output(files: list[Path]) -> Path:
    """The user did not name this file, so it may replace only an earlier page."""
    from cutictoc._views.view.page import SIGNATURE

    output = files[0].with_name("-vs-".join(each.stem for each in files) + ".html")
    if output.exists():
        with open(output, "rb") as file:
            if file.read(len(SIGNATURE)) != SIGNATURE:
                raise UsageError(f"{output} is there already, and is no page of cutictoc; name the output with -o")
    return output


def run(args: argparse.Namespace) -> int:
    from cutictoc._views.view import view

    files = [each for each in (args.file, args.after) if each is not None]
    output = args.output or _default_output(files)
    common.refuse_to_overwrite(output, *files)
    timed = args.from_ns is not None or args.to_ns is not None or args.launch
    first, *second = (common.load_window(path, args) if timed else path for path in files)
    names = [each.name for each in files]
    result = view(
        first,
        output,
        beside=second[0] if second else None,
        unit=args.unit,
        source=not args.no_source,
        source_root=args.source_root or (args.file.parent if timed else None),
        binary=args.binary,
        max_samples=args.max_samples,
        titles=tuple(names if len(set(names)) == len(names) else map(str, files)),
        **common.filters(args),
    )
    holds = f"The page holds the source text of {listed(result.sources, 4)}; --no-source leaves that out."
    size = f"{counted(result.samples, 'sample')}, {counted(result.bytes, 'byte')}"
    common.tell_written(output, size, *([holds] if result.sources else []), notes=result.notes)
    # With no display, a text browser would take over the terminal.
    if not args.no_open and any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        webbrowser.open(output.resolve().as_uri())
    return 0
