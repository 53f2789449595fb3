"""Reads PTX into statements, with their scopes and source lines. A statement keeps its text, to be written back."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Literal, NamedTuple

from cutictoc._base.errors import Error

MOST_CHARACTERS = 1 << 28
DEEPEST_SCOPE = 64

NAME = re.compile(r"(?<![\w$.%:])[A-Za-z_$%][\w$]*")
_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = r"//[^\n]*|/\*(?s:.*?)\*/"
_GAP = re.compile(r"\s*")
_A_COMMENT = re.compile(_COMMENT)
_STRING_OR_COMMENT = re.compile(f"({_STRING})|{_COMMENT}")
_STOP = re.compile(rf'{_STRING}|{_COMMENT}|[;{{}}"]|/\*')
_LABEL = re.compile(r"([A-Za-z_$%][\w$]*)\s*:(?!:)")
_MARKER = re.compile(r"//\s*cutictoc (tic|toc|lap) (.*\S)")
_INSTRUCTION = re.compile(r"(?:@\s*(!?\s*[\w$%]+)\s+)?([a-z][\w.:]*)(?=[\s;{\[(%])\s*(.*?)\s*;", re.S)
_NUMBER = r"\s+(\d{1,9})\b"
_LOC = re.compile(
    rf"\.loc{_NUMBER * 3}(?:\s*,\s*function_name[^,\n]*,\s*inlined_at{_NUMBER * 3})?(?:[ \t]*(//[^\n]*))?"
)
_CALLER = re.compile(r"@\[ (.+?):(\d{1,9})(?::\d+)?(?= )")
_FILE = re.compile(rf"\.file{_NUMBER}\s+({_STRING})(?:\s*,\s*\d+)*")
_SETTING = re.compile(r"\.(version|address_size)\s+([\d.]{1,9})|\.(target)\s+(\w+(?:\s*,\s*\w+)*)")
_FUNCTION = re.compile(r"\.(entry|func)\b\s*(?:\.attribute\s*\((?:[^()]|\([^()]*\))*\)\s*)?(?:\([^()]*\)\s*)?([\w$%]+)")
_SPACE = re.compile(r"\.(global|const|shared|local|tex)\b")
_DECLARATION = re.compile(r"\.(reg|local|shared|param|const|global|extern)\b")
_ASSEMBLY = {"// begin inline asm": True, "// end inline asm": False}
_ESCAPE = re.compile(rb"\\([0-7]{3}|.)")


class RefusedError(Error):
    """The pass leaves a kernel as it is. The text says why, as the end of a sentence that begins with "because"."""


class Frame(NamedTuple):
    file: str
    line: int


@dataclass(eq=False)
class Statement:
    kind: Literal["instruction", "declaration", "directive", "label", "marker", "scope"]
    text: str
    #: An instruction's opcode with its modifiers, a label's name, or a marker's verb.
    word: str = ""
    #: An instruction's operands, or a marker's name.
    operands: str = ""
    #: An instruction's predicate, perhaps after a `!`.
    guard: str = ""
    #: The source line, and then those of the calls that it was inlined into. Empty if unknown.
    frames: tuple[Frame, ...] = ()
    inner: list["Statement"] = field(default_factory=list)

    def walk(self) -> Iterator["Statement"]:
        """This statement, and all inside it."""
        yield self
        for each in self.inner:
            yield from each.walk()

    def instructions(self) -> Iterator["Statement"]:
        return (each for each in self.walk() if each.kind == "instruction")


@dataclass(eq=False)
class Item:
    """One thing at a module's top level."""

    kind: Literal["setting", "file", "section", "kernel", "function", "prototype", "variable", "other"]
    text: str
    names: tuple[str, ...] = ()
    #: A variable's state space.
    space: str = ""
    #: What stands before a function's body, with no comments.
    header: str = ""
    body: list[Statement] = field(default_factory=list)

    def instructions(self) -> Iterator[Statement]:
        return (each for statement in self.body for each in statement.instructions())


@dataclass(eq=False)
class Module:
    items: list[Item]
    #: The values of `.version`, `.target` and `.address_size`.
    settings: dict[str, str]
    files: dict[int, str]

    @property
    def kernels(self) -> dict[str, Item]:
        return {item.names[0]: item for item in self.items if item.kind == "kernel"}


def without_comments(text: str) -> str:
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or " ", text) if "/" in text else text


def parse(text: str, locate: Callable[[int, str], str] = lambda _, path: path) -> Module:
    """`locate` says where the file of a number and path is now. Raises `RefusedError` for text that is no PTX."""
    if len(text) > MOST_CHARACTERS:
        raise RefusedError(f"its PTX is longer than {MOST_CHARACTERS >> 20} MiB")
    return _Parser(text.rstrip("\0"), locate).module()


def _unquoted(string: str) -> str:
    def byte(found: re.Match[bytes]) -> bytes:
        return bytes([int(found[1], 8) % 256]) if len(found[1]) == 3 else found[1]

    return _ESCAPE.sub(byte, string[1:-1].encode(errors="surrogateescape")).decode(errors="replace")


def marker_text(verb: str, name: str) -> str:
    """The comment for a marker. Compilers give meanings to most signs in assembly, so those stand as `=` and hex."""
    encoded = re.sub(rb"[^\w.]", lambda found: b"=%02X" % found[0][0], name.encode(errors="replace"))
    return f"// cutictoc {verb} {encoded.decode()}"


def _decoded(name: str) -> str:
    encoded = name.encode(errors="replace")
    return re.sub(rb"=([0-9A-F]{2})", lambda found: bytes([int(found[1], 16)]), encoded).decode(errors="replace")


class _Parser:
    def __init__(self, text: str, locate: Callable[[int, str], str]) -> None:
        self._text = text
        self._at = 0
        # The files are often listed after the code that names them.
        named = {int(found[1]): _unquoted(found[2]) for found in _FILE.finditer(text)}
        self._files = {number: locate(number, path) for number, path in named.items()}
        self._by_name = {PurePath(named[number]).name: self._files[number] for number in sorted(named, reverse=True)}
        self._frames: tuple[Frame, ...] = ()
        self._in_assembly = False
        self._frames_at: dict[tuple[str, ...], tuple[Frame, ...]] = {}

    def module(self) -> Module:
        items: list[Item] = []
        settings: dict[str, str] = {}
        while self._skip_space():
            if self._take(_A_COMMENT):
                continue
            if found := self._take(_SETTING):
                name = found[1] or found[3]
                settings[name] = found[2] or found[4]
                items.append(Item("setting", found[0], (name,)))
            elif found := self._take(_FILE):
                items.append(Item("file", found[0]))
            elif self._text.startswith(".", self._at):
                items.append(self._item())
            else:
                raise self._error("something that is no directive")
        if "version" not in settings or "target" not in settings:
            raise RefusedError("it is no PTX, which begins with .version and .target")
        return Module(items, settings, self._files)

    def _error(self, what: str) -> RefusedError:
        return RefusedError(f"line {self._text.count(chr(10), 0, self._at) + 1} of its PTX has {what}")

    def _skip_space(self) -> bool:
        self._take(_GAP)
        return self._at < len(self._text)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self._text, self._at)
        if found:
            self._at = found.end()
        return found

    def _until(self, stops: str) -> str:
        """Takes the text through the next of `stops` that is in no string or comment."""
        for found in _STOP.finditer(self._text, self._at):
            if found[0] in ('"', "/*"):
                break
            if len(found[0]) == 1 and found[0] in stops:
                start, self._at = self._at, found.end()
                return self._text[start : self._at]
        raise self._error("a statement with no end")

    def _item(self) -> Item:
        start = self._at
        head = without_comments(self._until(";{"))
        if head.startswith(".section"):
            self._until("}")
            return Item("section", self._text[start : self._at], tuple(head[:-1].split()[1:2]))
        if function := _FUNCTION.search(head):
            while re.search(rf"\.pragma\s*{_STRING}\s*;$", head[-200:]):
                head += without_comments(self._until(";{"))
            if head.endswith(";"):
                return Item("prototype", head, (function[2],))
            self._frames = ()
            body = self._scope(1)
            kind: Literal["kernel", "function"] = "kernel" if function[1] == "entry" else "function"
            return Item(kind, self._text[start : self._at], (function[2],), header=head[:-1].rstrip(), body=body)
        if head.endswith("{"):
            self._until(";")
        text = self._text[start : self._at]
        if space := _SPACE.search(head):
            return Item("variable", text, tuple(NAME.findall(head.partition("=")[0])), space[1])
        return Item("other", text)

    def _scope(self, depth: int) -> list[Statement]:
        if depth > DEEPEST_SCOPE:
            raise self._error(f"more than {DEEPEST_SCOPE} scopes in each other")
        body: list[Statement] = []
        while self._skip_space():
            start, first = self._at, self._text[self._at]
            if first == "}":
                self._at += 1
                return body
            if first == "{":
                self._at += 1
                frames, inner = self._frames, self._scope(depth + 1)
                body.append(Statement("scope", self._text[start : self._at], frames=frames, inner=inner))
            elif found := self._take(_A_COMMENT):
                self._in_assembly = _ASSEMBLY.get(found[0].rstrip(), self._in_assembly)
                if marker := _MARKER.match(found[0]):
                    body.append(Statement("marker", found[0], marker[1], _decoded(marker[2]), frames=self._frames))
            elif found := self._take(_LOC):
                if not self._in_assembly:  # There LLVM counts the assembly's lines on from that of its source.
                    self._locate(found)
                body.append(Statement("directive", found[0], "loc"))
            elif found := self._take(_LABEL):
                body.append(Statement("label", found[0], found[1]))
            else:
                body.append(self._statement())
        raise self._error("a scope with no end")

    def _statement(self) -> Statement:
        start = self._at
        text = without_comments(self._until(";"))
        if text.startswith("."):
            kind: Literal["declaration", "directive"] = "declaration" if _DECLARATION.match(text) else "directive"
            return Statement(kind, text, text[1:-1].split(maxsplit=1)[0] if text[1:-1].strip() else "")
        if text == ";":
            return Statement("directive", text)
        found = _INSTRUCTION.fullmatch(text)
        if not found or text.count("{") != text.count("}"):
            self._at = start
            raise self._error("something that is no instruction")
        guard = "".join((found[1] or "").split())
        return Statement("instruction", text, found[2], found[3], guard, self._frames)

    def _locate(self, loc: re.Match[str]) -> None:
        own = Frame(self._files.get(int(loc[1]), ""), int(loc[2]))
        if loc[4]:
            call = Frame(self._files.get(int(loc[4]), ""), int(loc[5]))
            callers = self._frames_at.get(loc.group(4, 5, 6), (call,))
        else:  # Triton names the calls only in a comment, and without their folders.
            named = _CALLER.findall(loc[7] or "")
            callers = tuple(Frame(self._by_name.get(PurePath(file).name, file), int(line)) for file, line in named)
        self._frames = tuple(frame for frame in (own, *callers[:DEEPEST_SCOPE]) if frame.line and frame.file)
        self._frames_at[loc.group(1, 2, 3)] = self._frames
