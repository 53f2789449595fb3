"""`cutictoc run`, on real programs."""

import os
import re
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import cutictoc
from toolchain import BUILD, INCLUDE, ROOT, compiler, run, tool

SOURCES = ROOT / "tests" / "run"
OUTPUT = "out é.arrows"


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    """With the same code as a library beside it."""
    program = tmp_path_factory.mktemp("run") / "steps"
    run(*compiler("g++"), "-O0", "-fPIC", "-c", SOURCES / "steps.cpp", "-o", program.with_suffix(".o"))
    for flags in [["-o", program], ["-shared", "-o", program.with_suffix(".so")]]:
        run(tool("g++"), program.with_suffix(".o"), *flags, "-pthread", "-ldl")
    return program


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    if not Path("/dev/nvidiactl").exists() and os.environ.get("CUTICTOC_REQUIRE_GPU") != "1":
        pytest.skip("no GPU")
    program = tmp_path_factory.mktemp("run") / "kernels"
    run(*compiler("nvcc", "native"), SOURCES / "kernels.cu", "-o", program)
    return program


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(cutictoc.__file__).parents[1]))


def start(*command, options=(), output=OUTPUT, **more):
    words = [sys.executable, "-m", "cutictoc", "run", "-o", output, *options, "--", *map(str, command)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)), **pipes, **more)


def ended(process):
    try:
        out, err = process.communicate(timeout=60)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def profile(*command, **more):
    return ended(start(*command, **more))


def counts():
    """The samples in each file, by its name less any pid. A file that was not closed fails the test, by its warning."""
    return sorted(
        (re.sub(r"pid\d+", "pid", path.name), len(cutictoc.load(path).samples)) for path in Path().glob("*.arrows")
    )


def test_threads_and_libraries_record_into_one_file(steps):
    done = profile(steps, "chdir", "record", "thread", "library", steps.with_suffix(".so"), "ready")

    assert (done.returncode, done.stdout) == (0, "ready\n")
    assert done.stderr == f"{cutictoc.summary(OUTPUT)}cutictoc: 9 samples in {Path(OUTPUT).absolute()}\n"
    assert counts() == [(OUTPUT, 9)]
    assert cutictoc.load(OUTPUT).info.regions == ["step"]


def test_the_summary_covers_every_process(steps):
    done = profile(steps, "record", "child")

    assert done.stderr.count(" step ") == 1
    assert re.search(r" step .* 9 ", done.stderr)


def test_losses_come_with_advice_in_the_commands_own_flags(steps):
    done = profile(steps, "many", 2000, options=["--regions-per-warp=10"])

    lost = cutictoc.load(OUTPUT).info.devices[0].losses
    assert f"lacks {lost.overflowed / 60:.3g}% of its samples" in done.stderr
    assert f"try --regions-per-warp {lost.needed_regions_per_warp}" in done.stderr
    assert not re.search(r"profiler_options|regions_per_warp|::", done.stderr)


@pytest.mark.parametrize(
    ("options", "note"),
    [
        (["--kernel=^norm$"], "chose 3 of 5 launches"),
        (["--kernel=norm|gemm", "--skip=1", "--count=2"], "chose 2 of 5 launches"),
        (["--skip=5"], "--skip 5 left none of 5 launches"),
        (["--kernel=float"], '"float" matches none of 5 launches, whose kernels are copy, gemm, norm.'),
    ],
)
def test_launches_are_chosen_by_name_and_number(steps, options, note, monkeypatch):
    monkeypatch.setenv("STAND_IN_DRIVER", str(steps.with_suffix(".so")))
    norm, gemm = "_ZN2ns4normIfEEvPT_", "_Z4gemmPf"
    launches = ["launch", norm, "launch", gemm, "graph", "copy", "graph", norm, "launch", norm]

    done = profile(steps, "record", *launches, options=options)

    assert done.stdout.split() == [norm, gemm, "copy", norm, norm]
    (told,) = (each.text for each in cutictoc.load(OUTPUT).info.notes if each.code == "chosen_launches")
    assert note in told


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        (["return", 3], 3),
        (["_exit", 4], 4),
        (["raise", signal.SIGTERM.value], -signal.SIGTERM),
        (["raise", signal.SIGABRT.value], -signal.SIGABRT),
        (["raise", signal.SIGSEGV.value], -signal.SIGSEGV),
        (["raise", signal.SIGPIPE.value], -signal.SIGPIPE),
        (["handle", signal.SIGTERM.value, "raise", signal.SIGTERM.value], 42),
    ],
)
def test_each_ending_keeps_its_status_and_every_region(steps, ending, status):
    assert profile(steps, "record", *ending).returncode == status
    assert counts() == [(OUTPUT, 3)]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_command_reaches_a_program_that_is_recording(steps, number):
    process = start("env", "--default-signal", steps, "record", "ready", "spin")
    assert process.stdout.readline() == "ready\n"

    process.send_signal(number)

    assert ended(process).returncode == -number
    assert counts()[0][1] >= 3


def test_ctrl_c_keeps_or_counts_every_pass_of_threads_that_outrun_the_stream(steps):
    done = profile("env", "--default-signal", steps, "busy_threads", 8, "sleep", 150, "raise", signal.SIGINT.value)

    assert done.returncode == -signal.SIGINT
    capture = cutictoc.load(OUTPUT)
    (row,) = capture.summary().rows
    assert len(capture) + capture.info.devices[0].losses.overflowed == row.duration.count
    assert "not closed" not in done.stderr


@pytest.mark.parametrize(("before", "samples"), [(["record"], 6), ([], 3)])
def test_a_process_whose_main_thread_has_left_ends_with_its_last_thread(steps, before, samples):
    assert profile(steps, *before, "pthread_exit").returncode == 0
    assert counts() == [(OUTPUT, samples)]


def test_a_program_that_closes_every_descriptor_keeps_its_file_and_its_capture(steps):
    assert profile(steps, "record", "sleep", 60, "descriptors", "own", "chdir", "record").returncode == 0
    assert Path("own").read_bytes() == b""
    assert counts() == [(OUTPUT, 6)]


def test_commands_that_run_at_once_under_an_unknown_launcher_keep_their_own_files(steps):
    first = start(steps, "record", "ready", "read", stdin=subprocess.PIPE)
    assert first.stdout.readline() == "ready\n"

    second = profile(steps, "record", "record")
    ended(first)

    assert counts() == [(OUTPUT, 3), ("out é.pid.arrows", 6)]
    assert f"6 samples in {next(Path().glob('*.pid*')).absolute()}" in second.stderr


@pytest.mark.parametrize(
    ("output", "rank", "kept"),
    [
        ("a.arrows", None, "a.arrows a.rank0.arrows.old a.rank1.arrows.old a.hang.arrows.old a1.arrows"),
        ("a.arrows", "1", "a.arrows.old a.rank0.arrows a.rank1.arrows a.hang.arrows a1.arrows"),
        ("a{rank}.arrows", None, "a.arrows a.rank0.arrows a.rank1.arrows a.hang.arrows a0.arrows a1.arrows.old"),
    ],
)
def test_files_of_an_earlier_run_do_not_pass_for_this_ones(steps, output, rank, kept):
    for name in ("a.arrows", "a.rank0.arrows", "a.rank1.arrows", "a.hang.arrows", "a1.arrows"):
        Path(name).write_text("earlier")

    done = profile(steps, "record", output=output, env=os.environ | ({"RANK": rank, "WORLD_SIZE": "2"} if rank else {}))

    assert sorted(os.listdir()) == sorted(kept.split())
    assert "now ends in .old" in done.stderr


def test_killing_the_command_kills_the_program(steps):
    process = start(steps, "ready", "sleep", 30_000, "ready")
    assert process.stdout.readline() == "ready\n"

    process.kill()

    assert ended(process).stdout == ""


def test_a_killed_program_leaves_a_warning(steps):
    done = profile(steps, "record", "raise", signal.SIGKILL.value)

    assert done.returncode == -signal.SIGKILL
    assert "was not closed" in done.stderr


def test_forked_children_have_their_own_files_and_leave_their_parents_alone(steps):
    assert profile(steps, "record", "idle_child", "child", "record", "record").returncode == 0
    assert counts() == [(OUTPUT, 9), ("out é.pid.arrows", 6)]


def test_a_shell_records_nothing_and_each_program_under_it_has_a_file(steps):
    assert profile("sh", "-c", f"{steps} record; {steps} record record; exit 5").returncode == 5
    assert counts() == [(OUTPUT, 3), ("out é.pid.arrows", 6)]


def test_a_process_that_execs_does_not_overwrite_its_file(steps):
    profile(steps, *["record", "sleep", 500, "exec"] * 2, "record", "record")

    assert len(list(Path().glob("*.arrows"))) == 3
    assert len(cutictoc.load(next(Path().glob("*.pid*-2.arrows"))).samples) == 6


@pytest.mark.parametrize(("output", "names"), [("a.arrows", "a.rank{}.arrows"), ("a{rank}.arrows", "a{}.arrows")])
def test_each_rank_has_its_file(steps, output, names):
    profile("sh", "-c", f"for r in 0 1; do RANK=$r WORLD_SIZE=2 {steps} record & done; wait", output=output)

    assert counts() == [(names.format(rank), 3) for rank in range(2)]
    assert cutictoc.load(names.format(1)).info.rank == 1


def test_a_process_is_left_alone_until_it_records(steps):
    before, after = profile(steps, "threads", "record", "threads").stdout.split()

    assert (before, int(after) > 1) == ("1", True)


def test_dlsym_still_looks_on_from_its_caller(steps):
    assert profile(steps, "next", steps.with_suffix(".so")).stdout == "right\n"


def test_the_environment_gains_only_the_profilers_variables():
    given = {"PATH": os.environ["PATH"], "PYTHONPATH": os.environ["PYTHONPATH"], "LD_PRELOAD": "libm.so.6"}

    seen = dict(line.split("=", 1) for line in profile("env", env=given).stdout.splitlines())

    assert {name for name in seen if not name.startswith("CUTICTOC_RUN_")} == set(given)
    assert seen["LD_PRELOAD"].startswith("libm.so.6:")


def test_a_package_in_a_folder_with_a_space(steps, tmp_path, monkeypatch):
    shutil.copytree(Path(cutictoc.__file__).parent, tmp_path / "my packages" / "cutictoc")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "my packages"))

    profile(steps, "record")

    assert counts() == [(OUTPUT, 3)]


def test_a_program_with_its_own_profiler_keeps_it(tmp_path):
    library = BUILD / "libcutictoc.a"
    run(*compiler("g++"), "-O0", "-DOWN_PROFILER", "-c", SOURCES / "steps.cpp", "-o", "own.o")
    run(tool("nvcc"), "own.o", library, "-o", "own")

    done = profile("./own", "record", "own", "record")

    assert (done.returncode, done.stdout) == (0, "3\n")
    assert "its own profiler" in done.stderr
    assert counts() == [(OUTPUT, 3)]


def test_a_program_that_records_nothing_is_told_why(steps):
    Path(OUTPUT).write_text("earlier")
    Path("empty.cpp").write_text("#include <cutictoc/cutictoc.cuh>\nint main() { TICTOC_MARK(x); }\n")
    run(tool("g++"), "-std=c++17", "-I", INCLUDE, "-static", "empty.cpp", "-o", "static")
    version = shutil.copytree(INCLUDE, Path("include")) / "cutictoc" / "version.hpp"
    version.write_text(re.sub(r"PROTOCOL \d+", "PROTOCOL 7", version.read_text()))
    run(tool("g++"), "-std=c++17", "-I", "include", "empty.cpp", "-o", "foreign")
    causes = {
        "true": "compiled with cutictoc.cuh",
        steps: "reached no TOC",
        "./static": "linked dynamically",
        "./foreign": "ring protocol 7",
    }

    for program, cause in causes.items():
        done = profile(program)

        assert done.returncode == 0
        assert "nothing was recorded" in done.stderr
        assert cause in done.stderr
        assert not Path(OUTPUT).exists()
    assert Path(f"{OUTPUT}.old").read_text() == "earlier"


def test_a_file_that_cannot_be_written_leaves_the_program_running(steps):
    done = profile(steps, "record", "record", "ready", output="absent{rank}/a.arrows")

    assert (done.returncode, done.stdout) == (0, "ready\n")
    assert "No such file or directory" in done.stderr


def test_options_reach_the_profiler(steps):
    options = ["--regions-per-warp=1000", "--one-block-in=4", "--warps=0-2,5", "--bytes=1.5MiB", "--watchdog=500ms"]

    assert profile(steps, "record", options=[*options, "--memory=host"]).returncode == 0

    sampling = cutictoc.load(OUTPUT).info.sampling
    assert (sampling.one_block_in, list(sampling.warps)) == (4, [0, 1, 2, 5])


@pytest.mark.parametrize(("options", "one_in"), [([], 0), (["--one-block-in=0"], 0), (["--one-block-in=1"], 1)])
def test_blocks_are_drawn_unasked_unless_every_one_is_asked_for(steps, options, one_in):
    assert profile(steps, "record", options=options).returncode == 0
    assert cutictoc.load(OUTPUT).info.sampling.one_block_in == one_in


@pytest.mark.parametrize(
    ("command", "more", "cause"),
    [
        ([], {}, "no program"),
        (["./absent"], {}, "./absent: No such file"),
        (["echo", "ran"], {"output": "absent/a.arrows"}, "absent/a.arrows: No such file"),
        (["echo", "ran"], {"output": "."}, "regular file"),
        (["echo", "input"], {"output": "input"}, "would replace"),
        (["echo", "ran"], {"options": ["--kernel=(a"]}, '"(a" is no regular expression'),
        (["echo", "ran"], {"options": ["--warps=40"]}, "one of --warps is 40"),
        (["echo", "ran"], {"options": ["--bytes=12"]}, "--bytes is 12, but must be from"),
        (["echo", "ran"], {"options": ["--watchdog=soon"]}, "not a time with a unit"),
        (["echo", "ran"], {"options": ["--one-launch-in=0"]}, "from 1 to"),
        (["echo", "ran"], {"options": ["--blocks=0-999999999"]}, "at most"),
    ],
)
def test_a_mistake_is_named_before_the_program_starts(command, more, cause):
    Path("input").touch()

    done = profile(*command, **more)

    assert (done.returncode, done.stdout) == (2, "")
    (line,) = done.stderr.splitlines()
    assert cause in line


@pytest.mark.parametrize(
    ("words", "samples"),
    [
        ("slow", 8),
        ("graph", 8),
        ("cooperative", 8),
        ("ex", 8),
        ("cpu launch cpu launch", 18),
        ("slow reset", 8),
        ("reset launch sync reset", 8),
        ("launch sync term", 8),
        ("slow _exit", 8),
    ],
)
def test_gpu_kernels_record_with_no_host_code(kernels, words, samples):
    done = profile(kernels, *words.split())

    assert (done.returncode, counts()) == (-signal.SIGTERM if "term" in words else 0, [(OUTPUT, samples)]), done.stderr


@pytest.mark.parametrize(
    ("options", "words", "regions"),
    [
        (["--kernel=^other$"], "launch other launch other", {"in_other": 4}),
        (["--skip=1", "--count=2"], "other launch launch other", {"on_gpu": 16}),
        (["--kernel=kern", "--skip=1", "--count=1"], "launch other launch other launch", {"on_gpu": 8}),
        (["--kernel=kernel"], "other graph other ex cooperative", {"on_gpu": 24}),
        (["--kernel=other"], "graph other graph", {"in_other": 2}),
        (["--kernel=kernel"], "streams", {"on_gpu": 8 * 20}),
        (["--kernel=other", "--skip=3", "--count=9"], "streams", {"in_other": 2 * 9}),
    ],
)
def test_gpu_only_the_chosen_launches_record(kernels, options, words, regions):
    done = profile(kernels, *words.split(), options=options)

    assert done.returncode == 0, done.stderr
    rows = cutictoc.summary(OUTPUT).rows
    assert {row.region: (row.samples, row.duration.count) for row in rows} == {r: (n, n) for r, n in regions.items()}
    assert all(region in done.stderr for region in regions)


def test_gpu_a_pattern_that_matches_nothing_gets_the_kernels_names(kernels):
    assert "whose kernels are kernel, other" in profile(kernels, "launch", "other", options=["--kernel=x"]).stderr


def test_gpu_a_demanding_program_sees_the_same_as_with_no_profiler(kernels):
    plain = run(kernels, "demanding").stdout
    assert "captured 2 nodes" in plain
    assert profile(kernels, "demanding").stdout == plain
    assert sum(row.duration.count for row in cutictoc.summary(OUTPUT).rows) == 9


def test_gpu_a_program_may_fork_before_it_uses_cuda(kernels):
    assert profile(kernels, "fork", "launch", "print").stdout == "1 launches\n" * 2
    assert counts() == [(OUTPUT, 8), ("out é.pid.arrows", 8)]


def test_gpu_a_program_that_launches_nothing_is_told_so(kernels):
    assert "launched none" in profile(kernels, "sync").stderr
