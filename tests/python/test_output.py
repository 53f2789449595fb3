"""Python replaces a file by the same rule as the C++ library."""

import pytest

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


def test_an_error_names_the_file_that_was_asked_for(tmp_path):
    path = tmp_path / "no folder" / "table.csv"
    with pytest.raises(FileNotFoundError) as caught, replacing(path):
        pass
    assert caught.value.filename == str(path)
