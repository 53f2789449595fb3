"""Real runs under Open MPI, on this machine alone: CPU threads record, and mpi4py shares the report out."""

import dataclasses
import os
import shlex
import subprocess
import sys

import pytest

import captures
import cutictoc
from cutictoc._command import mpi
from cutictoc._data.capture import make_capture
from toolchain import BUILD, ROOT, run, tool

REPORT = [sys.executable, "-m", "cutictoc", "report"]
#: CI has few cores, and may be root in a container. Nothing leaves the loopback interface.
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_pml": "ob1",
    "PYTHONPATH": str(ROOT / "tools"),
}
STEPS = """
#include <cutictoc/cutictoc.cuh>
extern "C" void steps(void (*barrier)()) {
  for (int i = 0; i < 20; ++i) {
    TIC(sync);
    barrier();
    TOC(sync);
  }
}
"""
STREAM_STEPS = """
import ctypes, sys, cutictoc
from mpi4py import MPI
from cutictoc._data.capture import make_capture
library = ctypes.CDLL(sys.argv[1])
with cutictoc.Profiler(streaming=sys.argv[2]):
    library.steps(ctypes.CFUNCTYPE(None)(MPI.COMM_WORLD.Barrier))
"""


def mpirun(count, *command, **environment):
    launch = [tool("mpirun"), "--oversubscribe", "--timeout", "100", "-n", count, *command]
    environment = os.environ | SETTINGS | environment
    return subprocess.run(list(map(str, launch)), env=environment, capture_output=True, text=True, timeout=120)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    pytest.importorskip("mpi4py")
    folder = tmp_path_factory.mktemp("ranks")
    done = mpirun(4, tool(str(BUILD / "examples" / "cpu_threads")), folder / "run.arrows")
    assert done.returncode == 0, done.stderr
    return sorted(folder.iterdir())


def test_each_rank_writes_its_own_file_and_they_merge(files):
    assert [path.name for path in files] == [f"run.rank{rank}.arrows" for rank in range(4)]
    merged = cutictoc.merge(files)
    assert merged.info.world_size == 4
    assert [(each.rank, each.alignment) for each in merged.info.ranks] == [(rank, "steady_clock") for rank in range(4)]
    assert merged.statistics("rank")["count"].to_pylist() == [800] * 4


def test_a_real_barrier_finds_the_offset_that_the_steady_clock_knows(tmp_path):
    pytest.importorskip("mpi4py")
    source, library = tmp_path / "steps.cpp", tmp_path / "steps.so"
    source.write_text(STEPS)
    run(tool("g++"), "-std=c++17", "-shared", "-fPIC", "-I", ROOT / "include", source, "-o", library)
    done = mpirun(2, sys.executable, "-c", STREAM_STEPS, library, tmp_path / "run.arrows")
    assert done.returncode == 0, done.stderr
    near, far = (cutictoc.load(tmp_path / f"run.rank{rank}.arrows") for rank in range(2))
    elsewhere = dict(host="far", origin_steady_ns=0, origin_unix_ns=far.info.origin_unix_ns + 3 * 10**9)
    moved = make_capture(dataclasses.replace(far.info, **elsewhere), far._columns)
    truth, found = cutictoc.merge([near, far]), cutictoc.merge([near, moved], barrier="sync")
    assert found.info.ranks[1].alignment == "barrier"
    assert abs(found._columns.start_ns - truth._columns.start_ns).max() <= found.info.ranks[1].error_ns < 1e9


@pytest.mark.parametrize(
    ("count", "chosen", "options"), [(2, [0, 1, 2, 3], ["--json"]), (4, [3, 0, 3], ["--by=block"])]
)
def test_the_shared_report_is_that_of_one_process(files, count, chosen, options):
    arguments = [*(files[rank] for rank in chosen), *options]
    alone, shared = captures.run_cli("report", *arguments), mpirun(count, *REPORT, *arguments)
    assert "slowest" in alone.stdout
    assert (shared.returncode, shared.stdout, shared.stderr) == (0, alone.stdout, alone.stderr)


def test_an_error_on_one_rank_is_told_once_and_ends_all(files, tmp_path):
    (tmp_path / "bad.arrows").write_text("not a capture")
    done = mpirun(2, *REPORT, files[0], tmp_path / "bad.arrows")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.count("bad.arrows: not a cutictoc capture") == 1


def test_without_mpi4py_one_process_does_it_all(files, tmp_path):
    (tmp_path / "mpi4py.py").write_text("raise ImportError('not installed')")
    done = mpirun(2, *REPORT, *files, PYTHONPATH=f"{tmp_path}:{ROOT / 'tools'}")
    assert (done.returncode, done.stdout) == (0, f"{cutictoc.report(files)}\n")
    assert done.stderr.count("mpi4py cannot be used (not installed)") == 1


def test_a_report_that_one_rank_starts_does_not_wait_for_the_others(files):
    report = shlex.join([*REPORT, *map(str, files)])
    done = mpirun(2, "bash", "-c", f'if [ "$OMPI_COMM_WORLD_RANK" = 1 ]; then {report}; fi; true')
    assert (done.returncode, done.stdout) == (0, f"{cutictoc.report(files)}\n")


def test_ranks_with_commands_of_their_own_each_print(files):
    done = mpirun(1, *REPORT, files[0], ":", "-n", 1, *REPORT, files[1])
    assert (done.returncode, done.stdout.count("800 samples")) == (0, 2)


@pytest.mark.parametrize(
    ("variables", "is_leader"),
    [
        ({"SLURM_PROCID": "0", "SLURM_NTASKS": "8"}, True),
        ({"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1"}, True),
        ({"RANK": "1", "WORLD_SIZE": "2"}, True),
        ({"SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2"}, False),
    ],
)
def test_a_job_that_is_not_mpi_never_starts_it(monkeypatch, variables, is_leader):
    monkeypatch.delitem(sys.modules, "mpi4py.MPI", raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert mpi.join("report", None).is_leader == is_leader
    assert mpi.join("report", False).is_leader
    assert "mpi4py.MPI" not in sys.modules


def test_files_go_by_size_to_processes_that_can_see_them():
    assert mpi._share([[9, 3, 3, 3]] * 2) == [[0], [1, 2, 3]]
    assert mpi._share([[None, 5, None], [5, None, None]]) == [[1, 2], [0]]
