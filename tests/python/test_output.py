"""Python replaces a file by the same rule as the C++ library."""

import signal
import subprocess
import sys
import time

import pytest

import captures
from cutictoc._base.output import replacing


@pytest.fixture
def earlier(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("earlier")
    return path


def test_a_link_is_followed_and_the_mode_is_kept(earlier, tmp_path):
    earlier.chmod(0o640)
    link = tmp_path / "link.csv"
    link.symlink_to(earlier.name)
    with replacing(link) as file:
        file.write(b"later")
        file.flush()
        assert earlier.read_text() == "earlier"
    assert (earlier.read_text(), earlier.stat().st_mode & 0o777, link.is_symlink()) == ("later", 0o640, True)
    assert set(tmp_path.iterdir()) == {earlier, link}


def test_an_interrupted_write_leaves_only_the_earlier_file(earlier, tmp_path):
    with pytest.raises(KeyboardInterrupt), replacing(earlier) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert (earlier.read_text(), list(tmp_path.iterdir())) == ("earlier", [earlier])


@pytest.mark.parametrize(("command", "name"), [("export", "table.csv"), ("trace", "trace.json")])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_terminated_command_leaves_no_file(tmp_path, monkeypatch, command, name, number):
    source = captures.loop(launches=8, blocks=128, iterations=128).save(tmp_path / "large.arrows")
    monkeypatch.setenv("PYTHONPATH", str(captures.ROOT / "tools"))
    process = subprocess.Popen([sys.executable, "-m", "cutictoc", command, source, "-o", tmp_path / name])
    while process.poll() is None and not any(each.stat().st_size for each in tmp_path.glob(".*")):
        time.sleep(0.001)
    process.send_signal(number)
    assert (process.wait(60), list(tmp_path.iterdir())) == (-number, [source])


def test_an_error_names_the_file_that_was_asked_for(tmp_path):
    path = tmp_path / "no folder" / "table.csv"
    with pytest.raises(FileNotFoundError) as caught, replacing(path):
        pass
    assert caught.value.filename == str(path)
