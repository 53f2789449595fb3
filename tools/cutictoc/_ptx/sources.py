"""The source files that a kernel's line table names."""

import ast
import linecache
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from .plan import Nest, Region
from .syntax import Frame

MOST_BYTES = 1 << 20
#: PTX or a capture can name any path, so only what a compiler would take is read.
ENDINGS = {".cu", ".cuh", ".c", ".h", ".cc", ".hh", ".cpp", ".hpp", ".cxx", ".hxx", ".inl", ".inc", ".ipp", ".py"}
_LIBRARY = re.compile(
    r"/triton/(language|experimental|tools)/|/triton_helpers\.py$|/numba/|/cutlass/(cute|base_dsl|cutlass_dsl)/"
    r"|/cutictoc/\w+\.py$|/(cuda[^/]*|cu\d+|targets/[^/]+|usr|_core)/include/|nvrtc_builtin"
)
_INTRINSICS = re.compile(r"/(sm_\w+|device_\w+|math_functions)\.h(pp)?$|/cuda/(std|__\w+)/")

#: Returns the text of the file that the PTX names, or None.
Reader = Callable[[str], str | None]


class _Span(NamedTuple):
    region: Region
    last_line: int


def own_frames(frames: Sequence[Frame]) -> tuple[Frame, ...]:
    """Those that are not in a compiler's own library. A library's own kernel keeps all but those of intrinsics."""
    return (
        tuple(frame for frame in frames if not _LIBRARY.search(frame.file))
        or tuple(frame for frame in frames if not _INTRINSICS.search(frame.file))
        or tuple(frames[-1:])
    )


def own_frame(frames: Sequence[Frame]) -> Frame | None:
    return next(iter(own_frames(frames)), None)


def read_file(path: str) -> str | None:
    """Python's cache has a notebook's cells too, and has a file as it was when its kernels were defined."""
    if path in linecache.cache:
        return "".join(linecache.getlines(path))
    file = Path(path)
    try:
        if file.suffix.lower() in ENDINGS and file.is_file() and file.stat().st_size <= MOST_BYTES:
            return file.read_text(encoding="utf-8-sig", errors="replace")
    except (OSError, ValueError):
        pass
    return None


class Sources:
    def __init__(self, read: Reader = read_file) -> None:
        self._read = read
        self._texts: dict[str, str | None] = {}
        self._trees: dict[str, ast.Module | None] = {}
        self._spans: dict[str, list[_Span]] = {}
        self._heads: dict[str, set[int]] = {}
        self._nests: dict[tuple[Frame, ...], Nest] = {}

    def text(self, path: str) -> str | None:
        if path not in self._texts:
            self._texts[path] = None if _LIBRARY.search(path) else self._read(path)
        return self._texts[path]

    def nest(self, frames: tuple[Frame, ...]) -> Nest:
        """The `with region(...)` statements that an instruction stands in, through all its callers."""
        if frames not in self._nests:
            held = (
                span.region
                for frame in reversed(frames)
                for span in self._spans_of(frame.file)
                if span.region.line <= frame.line <= span.last_line
            )
            self._nests[frames] = tuple(dict.fromkeys(held))
        return self._nests[frames]

    def last_lines(self) -> Mapping[Region, int]:
        return dict(span for spans in self._spans.values() for span in spans)

    def is_head(self, frame: Frame) -> bool:
        """Whether a line belongs to the head of a Python loop or function, and so to no statement of its body."""
        if frame.file not in self._heads:
            tree = self._tree(frame.file)
            nodes = ast.walk(tree) if tree else ()
            headed = (node for node in nodes if isinstance(node, ast.For | ast.While | ast.FunctionDef))
            self._heads[frame.file] = {line for each in headed for line in range(each.lineno, each.body[0].lineno)}
        return frame.line in self._heads[frame.file]

    def function_at(self, frame: Frame) -> str | None:
        """The name of the innermost Python function that holds a line."""
        tree = self._tree(frame.file)
        functions = (node for node in (ast.walk(tree) if tree else ()) if isinstance(node, ast.FunctionDef))
        holders = [node for node in functions if node.lineno <= frame.line <= (node.end_lineno or 0)]
        return max(holders, key=lambda node: node.lineno).name if holders else None

    def _tree(self, path: str) -> ast.Module | None:
        if path not in self._trees:
            text = self.text(path) if PurePath(path).suffix not in ENDINGS - {".py"} else None
            try:
                self._trees[path] = None if text is None else ast.parse(text)
            except (SyntaxError, ValueError, RecursionError):
                self._trees[path] = None
        return self._trees[path]

    def _spans_of(self, path: str) -> list[_Span]:
        if path not in self._spans:
            tree = self._tree(path) if "region" in (self.text(path) or "") else None
            self._spans[path] = sorted(_spans_in(tree, path), key=lambda span: span.region.line) if tree else []
        return self._spans[path]


def _spans_in(tree: ast.Module, path: str) -> Iterator[_Span]:
    nodes = list(ast.walk(tree))
    aliases = {"region"} | {node.asname for node in nodes if isinstance(node, ast.alias) and node.name == "region"}
    for node in nodes:
        for item in node.items if isinstance(node, ast.With) else ():
            assert isinstance(node, ast.With)
            match item.context_expr:
                case ast.Call(ast.Attribute(attr=called) | ast.Name(id=called), given, named) if called in aliases:
                    for argument in [*given, *(each.value for each in named)][:1]:
                        name = str(argument.value) if isinstance(argument, ast.Constant) else ast.unparse(argument)
                        yield _Span(Region(name, path, node.lineno), node.end_lineno or node.lineno)
