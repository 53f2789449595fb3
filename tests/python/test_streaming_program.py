"""The files of a real program that streams: one that ends well, is killed, or fills its disk."""

import os
import re
import resource
import subprocess
import sys

import pytest

import cutictoc
from toolchain import BUILD, ROOT, run, tool

#: 100 frames a step, and 2 late regions a step from the fifth on.
STEPS, SAMPLES = 40, 4072


@pytest.fixture
def program():
    return tool(BUILD / "bench" / "stream_threads")


def stream(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=60, **options)


def test_the_file_has_what_the_program_summarised(program, tmp_path):
    done = stream(program, STEPS, tmp_path / "run.arrows")
    assert done.returncode == 0
    assert str(cutictoc.summary(tmp_path / "run.arrows")) == done.stdout
    capture = cutictoc.load(tmp_path / "run.arrows")
    assert (len(capture), capture.info.regions) == (SAMPLES, ["frame", "late_region"])
    assert [launch.measure for launch in capture.info.launches] == list(range(STEPS))
    assert len(cutictoc.load(tmp_path / "run.arrows", launch="10-11")) == 204


def test_the_manuals_recipe_reads_a_cut_file(program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stream(program, STEPS, "run.arrows")
    os.truncate("run.arrows", os.path.getsize("run.arrows") * 2 // 3)
    found = {}
    exec(re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "reference.md").read_text(), re.DOTALL)[1], found)
    with pytest.warns(cutictoc.CaptureWarning):
        assert found["names"].to_pylist() == cutictoc.load("run.arrows").samples["region"].to_pylist()
    assert "late_region" in found["names"].to_pylist()


def test_a_killed_program_leaves_every_whole_batch(program):
    trial = [sys.executable, ROOT / "tools" / "bench" / "kill_trial.py", "--times", 8, "--jobs", 2]
    done = stream(*trial, program, 10**9, env=os.environ | {"PYTHONPATH": str(ROOT / "tools")})
    assert (done.returncode, done.stderr) == (0, "")
    assert "8 of 8 files opened" in done.stdout


def check_full_disk(done, path, cause):
    assert done.returncode == 1
    assert cause in done.stderr
    assert f"{SAMPLES:,} samples" in done.stdout
    assert "holds only its start" in " ".join(done.stdout.split())
    with pytest.warns(cutictoc.CaptureWarning, match="cut short"):
        assert 400 <= len(cutictoc.load(path)) < SAMPLES


def test_a_limit_on_file_size_is_an_error_and_the_program_runs_on(program, tmp_path):
    path = tmp_path / "run.arrows"
    done = stream(program, STEPS, path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**17, 2**17)))
    check_full_disk(done, path, "File too large")


def test_a_full_disk_is_an_error_and_the_program_runs_on(program, tmp_path):
    """The small disk exists only in the program's own mount namespace, so the file is copied out of it."""
    alone = [tool("unshare"), "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=128k tmpfs disk"
    (tmp_path / "disk").mkdir()
    if run(*alone, mount, check=False, cwd=tmp_path).returncode != 0:
        pytest.skip("this machine lets no test mount a small tmpfs")
    script = f'{mount}; "$0" {STEPS} disk/run.arrows; status=$?; cp disk/run.arrows .; exit $status'
    check_full_disk(stream(*alone, script, program, cwd=tmp_path), tmp_path / "run.arrows", "No space left on device")
