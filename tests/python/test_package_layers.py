"""Each layer of the Python package imports only the layers below it, and a `Capture` keeps its members to itself."""

import ast
from importlib.util import resolve_name

import pytest

from toolchain import ROOT

PACKAGE = ROOT / "tools" / "cutictoc"
#: From the bottom. Each layer's `__init__.py` says what the layer holds.
LAYERS = ["_native", "_base", "_ptx", "_languages", "_data", "_recording", "_analysis", "_views", "_command"]
MODULES = {
    path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_text(encoding="utf-8")) for path in PACKAGE.rglob("*.py")
}
PUBLIC = ["__init__.py", "__main__.py", "cute.py", "numba.py", "triton.py"]
CAPTURE = "_data/capture.py"


def imported_names(file, tree):
    """The full name of everything that the module imports, also inside functions."""
    package = ".".join(["cutictoc", *file.split("/")[:-1]])
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def upward_imports(file, tree):
    """The package's public names count as above every layer, since they lead to any of them."""
    allowed = {"__version__", *LAYERS[: LAYERS.index(file.split("/")[0]) + 1]}
    names = (name.split(".") for name in imported_names(file, tree))
    return [".".join(name) for name in names if name[0] == "cutictoc" and not allowed.intersection(name[1:2])]


def private_members_of_capture():
    (capture,) = [node for node in MODULES[CAPTURE].body if isinstance(node, ast.ClassDef) and node.name == "Capture"]
    names = {node.name for node in capture.body if isinstance(node, ast.FunctionDef)}
    names |= {node.target.id for node in capture.body if isinstance(node, ast.AnnAssign)}
    names |= {node.attr for node in ast.walk(capture) if isinstance(node, ast.Attribute) and is_self(node.value)}
    return {name for name in names if name.startswith("_") and not name.endswith("_")}


def is_self(node):
    return isinstance(node, ast.Name) and node.id == "self"


def private_uses(tree):
    """Another class may have a member of the same name, which it reaches through `self`."""
    private = private_members_of_capture()
    return [
        ast.unparse(node)
        for node in ast.walk(tree)
        if (isinstance(node, ast.Attribute) and node.attr in private and not is_self(node.value))
        or (isinstance(node, ast.Constant) and node.value in private)
    ]


def test_every_module_is_in_a_layer():
    assert {file.split("/")[0] for file in MODULES} == {*PUBLIC, *LAYERS} - {"_native"}


def test_no_module_imports_a_higher_layer():
    found = [(file, name) for file, tree in MODULES.items() if "/" in file for name in upward_imports(file, tree)]
    # A notebook asks the capture itself for its picture.
    assert found == [(CAPTURE, "cutictoc._views.view.notebook_page")]


def test_only_its_own_module_uses_the_private_members_of_a_capture():
    assert [(file, use) for file, tree in MODULES.items() if file != CAPTURE for use in private_uses(tree)] == []


@pytest.mark.parametrize(
    "code",
    [
        "from cutictoc._views.plot import plot",
        "def late():\n    from .._analysis import kernel",
        "from .. import _command",
        "from cutictoc import plot",
        "import cutictoc",
    ],
)
def test_an_upward_import_is_noticed(code):
    assert len(upward_imports("_data/load.py", ast.parse(code))) == 1


@pytest.mark.parametrize("code", ["capture._columns", "self.capture._native.save", "getattr(capture, '_metadata')"])
def test_the_use_of_a_private_member_is_noticed(code):
    assert len(private_uses(ast.parse(code))) == 1
