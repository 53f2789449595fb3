"""The public names, arguments, options and JSON keys stay. Each is a line of surface.txt.

Additions pass. To pin them too: PYTHONPATH=tools python tests/python/test_surface.py > tests/python/surface.txt
"""

import argparse
import dataclasses
import inspect
import warnings
from pathlib import Path

import pytest

import captures
import cutictoc
from cutictoc import _command, _native
from cutictoc._analysis import counted, elapsed, replay
from cutictoc._analysis.check import result as check_result
from cutictoc._analysis.diff import result as diff_result
from cutictoc._analysis.findings import finding, roles
from cutictoc._analysis.report import load_waits, ranks, single, slowest
from cutictoc._data import info
from cutictoc._languages import kernels
from cutictoc._views import overlay, trace, view

#: What the functions return. Their members are public, and their names are not.
RESULTS = {
    _native: "Summary SummaryRow KernelRow RoleShare MeasureRow Statistics",
    info: "Info Site Device Losses Launch RoleTime Measure Note ValueName Sampling RunningWarp Rank "
    "KernelTotal RegionTotal Binary Source LineSpan",
    kernels: "ProbedKernel Build",
    single: "Report",
    ranks: "RanksReport",
    finding: "Finding Gain",
    counted: "Counters CounterSum",
    replay: "WhatIf",
    elapsed: "KernelTime",
    load_waits: "LoadWait",
    roles: "Wait Overlap",
    slowest: "Slowest",
    diff_result: "Diff Change Side",
    check_result: "Check CheckedKernel Resources Region Problem",
    trace: "Trace",
    view: "View",
    overlay: "Overlay DeviceFit",
}


def signature(name, function):
    """All required arguments share a line, so that one more is a change."""
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    yield f"{name}({', '.join(p.name for p in parameters if p.default is p.empty and p.kind != p.VAR_KEYWORD)})"
    for place, each in enumerate(parameters):
        if each.kind == each.VAR_KEYWORD:
            yield f"{name}: **{each.name}"
        elif each.default is not each.empty:
            yield f"{name}: {each.name}={each.default!r}" + f", at {place}" * (each.kind != each.KEYWORD_ONLY)


def members(kind):
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    for name in {*fields, *vars(kind)}:
        if not name.startswith("_"):
            member, title = getattr(kind, name, None), f"{kind.__name__}.{name}"
            yield from signature(title, member) if inspect.isfunction(member) else [title]


def package():
    for name in cutictoc.__all__:
        value = getattr(cutictoc, name)
        if inspect.isfunction(value):
            yield from signature(name, value)
        else:
            yield from (f"class {name}({base.__name__})" for base in value.__bases__)
            yield from members(value)
    yield from signature("Profiler", cutictoc.Profiler.__init__)
    for module, names in RESULTS.items():
        for name in names.split():
            yield from members(getattr(module, name))


def command(parser):
    needed = []
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for each in action.choices.values():
                yield from command(each)
        elif action.required:
            needed.append("/".join(action.option_strings) or action.dest + (action.nargs or ""))
        elif action.dest != "help":
            for flag in action.option_strings or [action.dest]:
                yield f"{parser.prog}: {flag}" + f" = {action.default}" * (
                    action.default not in (None, argparse.SUPPRESS)
                )
                yield from (f"{parser.prog}: {flag} {choice}" for choice in action.choices or ())
    yield " ".join([parser.prog, *needed])


def keys(name, value, depth=2):
    """Deeper down, the keys are members that `package` has."""
    for each in value if isinstance(value, list) else [value]:
        for key, inner in each.items() if isinstance(each, dict) and depth else ():
            yield f"{name}.{key}"
            yield from keys(f"{name}.{key}", inner, depth - 1)


def tables():
    capture = captures.pipeline()
    yield from (f"samples: {field.name} {field.type}" for field in capture.samples.schema)
    yield from (f"totals: {field.name} {field.type}" for field in capture.totals.schema)
    yield from (f"statistics: {name}" for name in capture.statistics([]).column_names)
    yield from keys("report json", cutictoc.report(capture, by="value").to_dict())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cutictoc.CaptureWarning)
        yield from keys("ranks json", cutictoc.report([capture, captures.loop()]).to_dict())
    for path in (captures.DATA / "faults").iterdir():
        for each in cutictoc.report(path).findings:
            yield from (f"finding {each.code}: {name}" for name in each.figures)


def surface():
    return {*package(), *command(_command._parser()), *tables()}


def test_nothing_public_is_removed_or_changed():
    pinned = Path(__file__).with_name("surface.txt").read_text().splitlines()
    assert sorted(set(pinned) - surface()) == []


def test_nothing_is_public_by_accident(capsys):
    assert {name for name in vars(cutictoc) if not name.startswith("_")} <= set(cutictoc.__all__)
    with pytest.raises(TypeError, match=r"cutictoc\.load"):
        cutictoc.Capture()
    assert _command.main(["report", "any.arrows", "--reg", "load"]) == 2
    assert "unrecognized arguments: --reg" in capsys.readouterr().err


def test_the_commands_cap_is_the_librarys():
    """The command has its own copy, so that `--help` does not load the native module."""
    arguments = _command._parser().parse_args(["trace", "in", "-o", "out"])
    assert arguments.max_slices == _native.DEFAULT_MAX_SLICES


if __name__ == "__main__":
    print(*sorted(surface()), sep="\n")
