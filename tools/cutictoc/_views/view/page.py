"""Joins the files under web/ and a page's data into one HTML file."""

import base64
import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from graphlib import TopologicalSorter
from html import escape
from pathlib import Path

#: The first bytes of every page.
SIGNATURE = b'<!DOCTYPE html>\n<html lang="en" data-generator="cutictoc">\n'

_WEB = Path(__file__).with_name("web")
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+\.js)";\n', re.MULTILINE)


def _script() -> str:
    """The modules as one, each after those that it imports. So no two modules may declare the same name."""
    texts = {path.name: path.read_text(encoding="utf-8") for path in sorted(_WEB.glob("*.js"))}
    order = TopologicalSorter({name: _IMPORT.findall(text) for name, text in texts.items()}).static_order()
    return "\n".join(_IMPORT.sub("", texts[name]) for name in order)


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def page_pieces(title: str, data: object, tables: Sequence[bytes]) -> Iterator[bytes]:
    """The policy lets the browser run this script and this style, and neither load nor run anything else."""
    script, style = _script(), (_WEB / "style.css").read_text(encoding="utf-8")
    policy = f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; img-src data:"
    # With no "<" in it, no text of the user's can end the element.
    described = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    yield SIGNATURE
    yield (
        f'<meta charset="utf-8">\n<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f'<meta name="viewport" content="width=device-width">\n<link rel="icon" href="data:,">\n'
        f"<title>{escape(title)} – cutictoc</title>\n<style>{style}</style>\n"
        f"{(_WEB / 'body.html').read_text(encoding='utf-8')}"
        f'<script type="application/json" id="data">{described}</script>\n<script type="module">{script}</script>\n'
    ).encode()
    # Browsers parse a template's text faster than a script's.
    for number, text in enumerate(tables):
        yield b'<template id="table-%d">%b</template>\n' % (number, text)
