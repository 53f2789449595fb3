"""Capture files: whole, cut, foreign, and written back by pyarrow."""

import json
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import captures
import cutictoc
from cutictoc._data import column_builder


@pytest.fixture
def saved(tmp_path):
    capture = captures.loop(value=lambda rows: np.where(rows["region"] == 0, rows["iteration"], -1))
    path = tmp_path / "déjà vu.arrows"
    capture.save(path)
    return capture, path


def raw(path):
    return pa.ipc.open_stream(path.read_bytes()).read_all()


def write(table, path, opener=pa.ipc.new_stream, rows=None, **options):
    with opener(str(path), table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, rows)
    return path


def shares(capture):
    return {row.region: row.share for row in capture.summary().rows}


def replaced(table, name, column):
    return table.set_column(table.schema.get_field_index(name), name, column)


def test_a_saved_capture_loads_unchanged(saved):
    capture, path = saved
    loaded = cutictoc.load(path)
    assert loaded.info == capture.info
    assert loaded.samples.equals(capture.samples)
    assert str(loaded.summary()) == str(capture.summary())


def test_samples_have_names_and_nulls(tmp_path):
    captures.build(["a", "b"], [10, 20], role=["", "io"], iteration=[-1, 3], value=[0, -1]).save(tmp_path / "c")
    table = cutictoc.load(tmp_path / "c").samples.select(["region", "role", "iteration", "value", "duration_ns"])
    assert table.to_pylist() == [
        {"region": "a", "role": "", "iteration": None, "value": 0, "duration_ns": 10},
        {"region": "b", "role": "io", "iteration": 3, "value": None, "duration_ns": 20},
    ]


def test_a_capture_with_no_samples_loads(tmp_path):
    captures.build([], []).save(tmp_path / "c")
    loaded = cutictoc.load(tmp_path / "c")
    assert len(loaded) == loaded.samples.num_rows == loaded.statistics("sm").num_rows == 0
    assert "no data" in str(loaded.summary()).lower()


def test_a_cut_at_any_byte_gives_the_whole_batches(tmp_path):
    capture = captures.build("a", [1, 2, 3, 4])
    capture.save(tmp_path / "whole")
    table = raw(tmp_path / "whole")
    sink, ends = pa.BufferOutputStream(), []
    with pa.ipc.new_stream(sink, table.schema) as writer:
        for batch in table.to_batches(2):
            writer.write_batch(batch)
            ends.append(sink.tell())
    data, header = sink.getvalue().to_pybytes(), table.schema.serialize().size

    path = tmp_path / "cut"
    for size in range(1, len(data)):
        path.write_bytes(data[:size])
        if size < header:
            with pytest.raises(cutictoc.FormatError, match="cut short"):
                cutictoc.load(path)
            continue
        with pytest.warns(cutictoc.CaptureWarning, match="cut short"):
            loaded = cutictoc.load(path)
        assert loaded._columns.duration_ns.tolist() == [1, 2, 3, 4][: 2 * sum(end <= size for end in ends)]


def test_a_cut_file_of_the_librarys_own_keeps_its_shares(tmp_path):
    capture = captures.loop(blocks=64, warps=8, iterations=128, noise=0)
    path = tmp_path / "c"
    capture.save(path)
    first_batch = pa.ipc.open_stream(path.read_bytes()).read_next_batch().num_rows
    path.write_bytes(path.read_bytes()[:-1000])
    with pytest.warns(cutictoc.CaptureWarning):
        loaded = cutictoc.load(path)
    assert len(loaded) == first_batch < len(capture)
    assert shares(loaded) == pytest.approx(shares(capture))
    assert "cut short" in str(loaded.summary())


def test_joined_files_do_not_pass_for_one(saved):
    capture, path = saved
    path.write_bytes(path.read_bytes() * 2)
    with pytest.warns(cutictoc.CaptureWarning, match="only the first is read"):
        assert len(cutictoc.load(path)) == len(capture)


def test_damage_to_any_byte_is_an_error_or_a_capture(tmp_path):
    path = tmp_path / "c"
    captures.build(["a", "b"], [1, 2]).save(path)
    data, random, refused = path.read_bytes(), np.random.default_rng(1), 0
    for place in random.choice(len(data), 600):
        path.write_bytes(data[:place] + bytes([data[place] ^ 1 << random.integers(8)]) + data[place + 1 :])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cutictoc.CaptureWarning)
            try:
                assert len(cutictoc.load(path)) <= 2
            except cutictoc.FormatError:
                refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "is empty"), (b"region,cycles\nload,3\n", "not an Arrow IPC file"), (b"PAR1\0\0\0\0", "not an Arrow")],
)
def test_other_files_are_named_for_what_they_are(tmp_path, content, cause):
    (tmp_path / "c").write_bytes(content)
    with pytest.raises(cutictoc.FormatError, match=cause):
        cutictoc.load(tmp_path / "c")


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        cutictoc.load(tmp_path / "nowhere")


def newer(table):
    metadata = json.loads(table.schema.metadata[b"cutictoc"]) | {"format_version": 4}
    return table.replace_schema_metadata({"cutictoc": json.dumps(metadata)}).drop_columns("sm")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.replace_schema_metadata(), "no 'cutictoc' metadata"),
        (newer, "version 4, newer"),
        (lambda table: table.drop_columns(["sm", "warp"]), "'sm', 'warp'"),
        (lambda table: replaced(table, "warp", pa.array([300] * len(table))), "'warp' does not fit uint8"),
        (lambda table: replaced(table, "sm", pa.nulls(len(table), pa.int32())), "'sm' has nulls"),
        (lambda table: replaced(table, "region", pa.array(["other"] * len(table))), "'other' is not in"),
        (lambda table: replaced(table, "site", pa.array([99] * len(table))), "site"),
    ],
)
def test_a_table_that_is_no_capture_is_refused(saved, tmp_path, change, cause):
    with pytest.raises(cutictoc.FormatError, match=cause):
        cutictoc.load(write(change(raw(saved[1])), tmp_path / "changed"))


def test_a_file_that_polars_wrote_is_refused_for_its_lack_of_metadata(saved, tmp_path):
    table = raw(saved[1]).replace_schema_metadata()
    with pa.ipc.new_file(tmp_path / "polars", table.schema) as writer:
        writer.write_table(table)
    # Polars writes the schema after the magic number with no marker and no length.
    content = (tmp_path / "polars").read_bytes()
    (tmp_path / "polars").write_bytes(content[:8] + content[16:])
    with pytest.raises(cutictoc.FormatError, match=r"no 'cutictoc' metadata\. pandas and Polars drop"):
        cutictoc.load(tmp_path / "polars")


def widened(table):
    for name in ("launch", "device", "sm", "block", "warp", "value"):
        table = replaced(table, name, table[name].cast(pa.int64()))
    return table


def plain_names(table):
    names = table["region"].type
    return (
        replaced(table, "region", table["region"].cast(pa.large_string())) if pa.types.is_dictionary(names) else table
    )


@pytest.mark.parametrize("source", ["samples", "raw"])
@pytest.mark.parametrize("opener", [pa.ipc.new_stream, pa.ipc.new_file])
@pytest.mark.parametrize("compression", [None, "zstd", "lz4"])
@pytest.mark.parametrize(
    "change",
    [
        lambda table: table,
        lambda table: table.select(table.column_names[::-1]).append_column("extra", table["sm"]),
        widened,
        plain_names,
    ],
)
def test_a_filtered_table_written_back_opens(saved, tmp_path, source, opener, compression, change):
    capture, path = saved
    table = (capture.samples if source == "samples" else raw(path)).filter(pc.field("sm") == 1)
    loaded = cutictoc.load(write(change(table), tmp_path / "part", opener, rows=100, compression=compression))
    assert loaded.samples.equals(capture.filter(sm=1).samples)
    assert shares(loaded) == pytest.approx(shares(capture), rel=0.02)
    assert [note.code for note in loaded.info.notes] == ["filtered"]


@pytest.mark.parametrize("source", ["samples", "raw"])
def test_dropped_iterations_are_remarked_on(saved, tmp_path, source):
    capture, path = saved
    table = (capture.samples if source == "samples" else raw(path)).filter(pc.field("iteration") < 4)
    assert "whole lifetime" in " ".join(str(cutictoc.load(write(table, tmp_path / "part")).summary()).split())


def test_all_samples_written_back_need_no_remark(saved, tmp_path):
    capture, _ = saved
    assert cutictoc.load(write(capture.samples, tmp_path / "all")).info == capture.info


def test_a_failed_save_names_the_path(saved, tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        saved[0].save(tmp_path / "absent" / "c.arrows")


@pytest.mark.parametrize("kind", [pa.int8(), pa.uint32(), pa.int64(), pa.float64()])
def test_numbers_read_from_buffers_respect_offsets_and_nulls(kind):
    column = pa.array([1, None, None, 4, 5, 6, 7, 8, 9, None, 11], kind)
    for first in range(len(column) + 1):
        for length in range(len(column) + 1 - first):
            part = column.slice(first, length)
            assert column_builder._numbers(part, 99).tolist() == part.fill_null(99).to_pylist()
