"""A capture that a release saved opens whole in every later release.

tests/data/released.json lists such captures, each with its checksum and the summary that its release gave of it.
Never change an entry or its file. Add captures for each new format version.
"""

import hashlib
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cutictoc
from captures import with_info
from test_snippets import DATA, status_of

RELEASED = json.loads((DATA / "released.json").read_text(encoding="utf-8"))
#: One capture of each version and kind, with a stream clock's among those of version 1.
ONE_OF_EACH = [
    "faults/role_wait.arrows",
    "frames.arrows",
    "pytorch/softmax.arrows",
    "streamed.arrows",
    "ranks/merged.arrows",
    "totals/saved.arrows",
    "totals/streamed.arrows",
]
#: What released.json has of each row, after its share.
FIGURES = ["count", "sum_ns", "stddev_ns", "p50_ns", "max_ns"]

each_capture = pytest.mark.parametrize("name", RELEASED)


def read_raw(name):
    """The rows and the metadata, by pyarrow and the documented format alone."""
    reader = pa.ipc.open_stream(DATA / name)
    info = json.loads(reader.schema.metadata[b"cutictoc"])
    batches = []
    for batch, metadata in reader.iter_batches_with_custom_metadata():
        batches.append(batch)
        if info.get("streamed"):
            for key, value in json.loads(metadata[b"cutictoc"]).items():
                info[key] = info[key] + value if key in {"regions", "roles", "sites", "notes"} else value
            for key in ["launches", "measures"]:
                info[key] += json.loads(metadata[f"cutictoc.{key}".encode()])
            for kernel in json.loads(metadata.get(b"cutictoc.totals", b"[]")):
                add_total(info["totals"], kernel, ["device", "rank", "kernel", "role"])
    return pa.Table.from_batches(batches), info


def add_total(totals, added, keys):
    known = next((each for each in totals if all(each[key] == added[key] for key in keys)), None)
    if known is None:
        totals.append(added)
        return
    for region in added.pop("regions", []):
        add_total(known["regions"], region, ["region"])
    for name in added.keys() - keys:
        known[name] = {"max_ns": max, "is_mark": all}.get(name, sum)([known[name], added[name]])


def members_like(saved, loaded):
    """`loaded` as JSON data, with only the members that `saved` has, since later releases may add others."""
    if isinstance(saved, dict):
        return {key: members_like(value, getattr(loaded, key)) for key, value in saved.items()}
    if isinstance(saved, list):
        return [members_like(*pair) for pair in zip(saved, loaded, strict=True)]
    return loaded


def summary_of(capture):
    """With the labels pooled, as released.json has them."""
    return {
        f"{row.device}/{row.role}/{row.region}": [row.share, *(getattr(row.duration, name) for name in FIGURES)]
        for row in with_info(capture, measures=[]).summary().rows
    }


def test_every_version_and_kind_is_there():
    infos = [read_raw(name)[1] for name in ONE_OF_EACH]
    kinds = {(info["format_version"], info.get("streamed", False), bool(info.get("ranks"))) for info in infos}
    assert kinds == {
        (1, False, False),
        (2, False, False),
        (2, True, False),
        (2, False, True),
        (3, False, False),
        (3, True, False),
    }
    assert set(ONE_OF_EACH) <= set(RELEASED)


def test_the_version_that_is_saved_today_has_a_capture(tmp_path):
    saved = cutictoc.load(DATA / ONE_OF_EACH[0]).save(tmp_path / "today.arrows")
    assert read_raw(saved)[1]["format_version"] in {entry["format_version"] for entry in RELEASED.values()}


@each_capture
def test_the_file_is_unchanged(name):
    assert hashlib.sha256((DATA / name).read_bytes()).hexdigest() == RELEASED[name]["sha256"]
    assert read_raw(name)[1]["format_version"] == RELEASED[name]["format_version"]


@each_capture
def test_every_row_and_column_is_read(name):
    saved, info = read_raw(name)
    for column, names in {"region": "regions", "role": "roles"}.items():
        saved = saved.set_column(saved.column_names.index(column), column, pa.array(info[names]).take(saved[column]))

    def rows(table):
        """In an order of their own, since the format promises none."""
        return sorted(map(repr, zip(*(table[column].to_pylist() for column in saved.column_names), strict=True)))

    assert len(saved) > 0
    assert rows(cutictoc.load(DATA / name).samples) == rows(saved)


@each_capture
def test_all_metadata_is_read(name):
    _, saved = read_raw(name)
    saved = {key: value for key, value in saved.items() if key not in {"format_version", "sample_count"}}
    assert members_like(saved, cutictoc.load(DATA / name).info) == saved


@each_capture
def test_the_summary_has_the_same_figures(name):
    pinned = {
        row: [None if figure is None else pytest.approx(figure, rel=1e-6, abs=1e-6) for figure in figures]
        for row, figures in RELEASED[name]["summary"].items()
    }
    assert summary_of(cutictoc.load(DATA / name)) == pinned


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_every_command_takes_it(name, tmp_path, capsys):
    path, (saved, info) = DATA / name, read_raw(name)

    for command in [["report", path], ["summary", path], ["diff", path, path]]:
        assert status_of(*command) == 0
        assert info["regions"][saved["region"][0].as_py()] in capsys.readouterr().out
    for command, output in {"plot": "a.svg", "trace": "a.pftrace", "export": "a.parquet"}.items():
        assert status_of(command, path, "-o", tmp_path / output) == 0
        assert (tmp_path / output).stat().st_size > 1000
    assert len(pq.read_table(tmp_path / "a.parquet")) == len(saved)
    assert status_of("view", path, "-o", tmp_path / "a.html", "--no-open") == 0
    assert f"{len(saved):,} samples" in capsys.readouterr().out
    assert capsys.readouterr().err == ""
