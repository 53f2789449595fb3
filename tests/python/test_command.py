"""The frame of the `cutictoc` command, and tools/plot.py."""

import json
import os
import resource
import shutil
import subprocess
import sys
import textwrap
import time

import pytest

import captures
from cutictoc._base import progress
from cutictoc._command import COMMANDS, main
from toolchain import run, tool

OUTPUTS = {"plot": "out.png", "export": "out.csv", "trace": "out.pftrace", "view": "out.html"}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    captures.loop().save("good.arrows")
    (tmp_path / "empty.arrows").touch()
    (tmp_path / "notes.txt").write_text("not a capture")


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"usage: cutictoc {command}" in capsys.readouterr().out


@pytest.mark.parametrize("command", OUTPUTS)
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.arrows"], "missing.arrows: No such file"),
        (["."], "Is a directory"),
        (["empty.arrows"], "empty.arrows: the file is empty"),
        (["notes.txt"], "not a cutictoc capture"),
        (["good.arrows", "--region", "a\nb"], "unknown region"),
        (["good.arrows", "--sm", "77"], "matches nothing"),
        (["good.arrows", "--lane", "1"], "unrecognized arguments"),
        (["good.arrows", "-o", "good.arrows"], "would replace a file that it is made from"),
        (["good.arrows", "-o", "-"], "write /dev/stdout"),
    ],
)
def test_an_error_is_one_line(command, arguments, cause, capsys):
    assert main([command, "-o", OUTPUTS[command], *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("cutictoc: error: ")
    assert cause in line
    assert sorted(os.listdir()) == ["empty.arrows", "good.arrows", "notes.txt"]


@pytest.mark.parametrize("command", OUTPUTS)
def test_an_unwritable_path_is_named(command, capsys):
    assert main([command, "good.arrows", "-o", f"absent/{OUTPUTS[command]}"]) == 2
    assert capsys.readouterr().err == f"cutictoc: error: absent/{OUTPUTS[command]}: No such file or directory\n"


@pytest.mark.parametrize("command", OUTPUTS)
def test_a_full_disk_leaves_the_earlier_file(command, tmp_path):
    (tmp_path / OUTPUTS[command]).write_text("earlier")
    result = captures.run_cli(
        *(command, "good.arrows", "-o", OUTPUTS[command]),
        env={"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert result.returncode == 2
    assert result.stderr.splitlines()[-1] == f"cutictoc: error: {OUTPUTS[command]}: File too large"
    assert (tmp_path / OUTPUTS[command]).read_text() == "earlier"
    assert len(os.listdir()) == 4


@pytest.mark.parametrize(
    ("arguments", "read"),
    [
        (["trace", "good.arrows", "--format", "json"], json.loads),
        (["overlay", *(captures.DATA / "pytorch" / name for name in ("softmax.arrows", "trace.json.gz"))], json.loads),
        (["merge", "good.arrows"], lambda data: data.endswith(b"\xff\xff\xff\xff\0\0\0\0")),
    ],
)
def test_an_output_in_a_pipe_is_not_mixed_with_messages(arguments, read):
    done = captures.run_cli(*arguments, "-o", "/dev/stdout", text=False)
    assert read(done.stdout)
    assert b"/dev/stdout: " in done.stderr


def test_an_ascii_locale_gives_the_same_report(capsys):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert main(["report", "good.arrows"]) == 0
    assert captures.run_cli("report", "good.arrows", env=ascii_only).stdout == capsys.readouterr().out


def test_a_locale_with_decimal_commas_gives_the_same_text_and_files(tmp_path):
    """Python takes up the numbers of a locale only in a program that asks for them, and C++ then has them too."""
    if run(tool("localedef"), "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE", check=False).returncode != 0:
        pytest.skip("this machine has no source of the German locale")
    code = """
        import locale, sys, cutictoc
        locale.setlocale(locale.LC_NUMERIC, sys.argv[1])
        capture = cutictoc.load("good.arrows")
        capture.save("out.arrows")
        cutictoc.export(capture, "out.csv")
        cutictoc.trace(capture, "out.json")
        cutictoc.plot(capture, "out.svg", view="regions")
        print(locale.str(0.5), cutictoc.report(capture, by="sm"))"""

    def outputs(name):
        environment = os.environ | {"LOCPATH": str(tmp_path), "PYTHONPATH": str(captures.ROOT / "tools")}
        command = [sys.executable, "-c", textwrap.dedent(code), name]
        half, text = subprocess.check_output(command, env=environment, timeout=120).split(b" ", 1)
        return half, text, {path.name: path.read_bytes() for path in tmp_path.glob("out.*")}

    plain, german = outputs("C"), outputs("de_DE")
    assert (plain[0], german[0], len(plain[2])) == (b"0.5", b"0,5", 4)
    assert german[1:] == plain[1:]


def test_a_pipe_is_refused_as_input():
    done = captures.run_cli("report", "/dev/stdin", input="")
    assert "/dev/stdin: a capture cannot be read from a pipe" in done.stderr


@pytest.mark.parametrize(
    ("command", "name", "cause"),
    [
        ("plot", "out", "out: its ending must be one of .png, .svg, .pdf"),
        ("export", "out.csv.gz", "out.csv.gz: its ending must be one of .csv, .parquet"),
        ("trace", "out.json.gz", "out.json.gz: a trace is not compressed"),
    ],
)
def test_an_ending_that_would_mislead_is_refused(command, name, cause, capsys):
    assert main([command, "good.arrows", "-o", name]) == 2
    assert cause in capsys.readouterr().err


def test_overlay_keeps_pytorchs_trace(capsys):
    trace = shutil.copy(captures.DATA / "pytorch" / "trace.json.gz", ".")
    assert main(["overlay", str(captures.DATA / "pytorch" / "softmax.arrows"), trace, "-o", trace]) == 2
    assert "would replace" in capsys.readouterr().err


def test_a_cut_file_is_a_warning(tmp_path, capsys):
    os.truncate("good.arrows", os.path.getsize("good.arrows") - 3)
    assert main(["export", "good.arrows", "-o", "out.csv", "--sm", "0", "--sm", "2"]) == 0
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("cutictoc: warning: good.arrows: cut short")
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 1 + 512


def test_only_a_terminal_gets_a_progress_bar(monkeypatch, capsys):
    def work():
        with progress.shown(), progress.progress("reading", 2) as advance:
            time.sleep(0.55)
            advance(1)
        return capsys.readouterr().err

    assert work() == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "reading:  50%" in work()


@pytest.fixture
def bare_checkout(tmp_path, monkeypatch):
    """tools/plot.py, with no native module beside it."""
    monkeypatch.delenv("PYTHONPATH", raising=False)
    ignored = shutil.ignore_patterns("*.so", "__pycache__")
    shutil.copytree(captures.ROOT / "tools" / "cutictoc", tmp_path / "tools" / "cutictoc", ignore=ignored)
    return shutil.copy(captures.ROOT / "tools" / "plot.py", tmp_path / "tools")


def run_script(script):
    command = [sys.executable, script, "good.arrows", "-o", "a b.png"]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_the_script_plots(tmp_path):
    assert run_script(captures.ROOT / "tools" / "plot.py").returncode == 0
    assert (tmp_path / "a b.png").read_bytes().startswith(b"\x89PNG")


def test_an_unbuilt_checkout_does_not_hide_an_installed_package(bare_checkout, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(captures.ROOT / "tools"))
    assert run_script(bare_checkout).returncode == 0
    assert (tmp_path / "a b.png").read_bytes().startswith(b"\x89PNG")


def test_the_script_says_what_to_run(bare_checkout):
    result = run_script(bare_checkout)
    assert result.returncode == 2
    assert "cutictoc._native not found" in result.stderr
    assert "tools/demo" in result.stderr


def test_the_script_hands_over_to_the_demos_python(bare_checkout, tmp_path):
    python = tmp_path / "build" / "venv" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    python.chmod(0o755)
    assert run_script(bare_checkout).stdout.splitlines() == [bare_checkout, "good.arrows", "-o", "a b.png"]
