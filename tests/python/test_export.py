"""CSV, Parquet and traces. tests/host has the trace writer's own tests."""

import csv
import json

import numpy as np
import pyarrow.parquet
import pytest

import captures
import cutictoc
from cutictoc._command import main
from cutictoc._data.capture import make_capture


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_csv_has_every_sample_exactly(tmp_path):
    names = ['say "hi", then\nstop', "$x<1$", "загрузка 加载"]
    capture = captures.build(
        names, [0.1, 1 / 3, 5e9], value=[7, -1, 0], iteration=[0, -1, 2**40], start_ns=3.6e12 + 0.25
    )
    cutictoc.export(capture, tmp_path / "out.CSV")
    rows = read_csv(tmp_path / "out.CSV")
    assert [row["region"] for row in rows] == names
    assert [float(row["duration_ns"]) for row in rows] == [0.1, 1 / 3, 5e9]
    assert {float(row["start_ns"]) for row in rows} == {3.6e12 + 0.25}
    assert [(row["value"], row["iteration"]) for row in rows] == [("7", "0"), ("", ""), ("0", str(2**40))]


def test_a_formula_stays_text_in_csv(tmp_path):
    cutictoc.export(captures.build(["=1+1", "@a", "a=b"], 1, role="-x", device=-1), tmp_path / "out.csv")
    rows = read_csv(tmp_path / "out.csv")
    assert [row["region"] for row in rows] == ["'=1+1", "'@a", "a=b"]
    assert (rows[0]["role"], rows[0]["device"]) == ("'-x", "-1")


def test_parquet_keeps_names_and_metadata(tmp_path):
    capture = captures.build(["=1+1", "b"], [1, 2], value=[-1, 4])
    cutictoc.export(capture, tmp_path / "out", format="parquet")
    table = pyarrow.parquet.read_table(tmp_path / "out")
    assert table.to_pylist() == capture.samples.to_pylist()
    assert json.loads(table.schema.metadata[b"cutictoc"])["regions"] == ["=1+1", "b"]


def test_a_file_serves_as_its_capture(tmp_path):
    capture = captures.loop()
    path = capture.save(tmp_path / "c")
    assert len(read_csv(cutictoc.export(path, tmp_path / "out.csv"))) == len(capture)
    assert cutictoc.trace(path, tmp_path / "out.json").slices == len(capture)
    assert cutictoc.plot(path, beside=str(path), view="breakdown").axes


def test_each_rank_writes_its_own_table_trace_and_plot(tmp_path):
    made = captures.loop(info={"rank": 1, "world_size": 2})
    recorded = make_capture(made.info, made._columns, loaded=False)
    paths = {cutictoc.export(recorded, tmp_path / "out.csv"), cutictoc.trace(recorded, tmp_path / "out.json").path}
    cutictoc.plot(recorded, tmp_path / "out.svg", view="breakdown")
    assert {path.name for path in paths} == {"out.rank1.csv", "out.rank1.json"}
    assert set(tmp_path.iterdir()) == {*paths, tmp_path / "out.rank1.svg"}


def test_no_samples_export_as_a_header(tmp_path):
    cutictoc.export(captures.build([], []), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().startswith('"region","site",')


def test_an_unknown_ending_is_refused(tmp_path):
    with pytest.raises(cutictoc.UsageError, match="its ending must be one of"):
        cutictoc.export(captures.loop(), tmp_path / "out.xlsx")


def slices(path, names):
    events = json.loads(path.read_text())["traceEvents"]
    return sorted((round(e["ts"], 3), round(e["dur"], 3)) for e in events if e["ph"] == "X" and e["name"] in names)


def test_the_trace_command_filters_and_windows(tmp_path, capsys):
    captures.build(["a", "b"] * 3, 1000).save(tmp_path / "c")
    out = tmp_path / "out.json"
    assert main(["trace", str(tmp_path / "c"), "-o", str(out), "--region", "a", "--from", "1.5us", "--to", "1 ms"]) == 0
    assert slices(out, "ab") == [(2, 1), (4, 1)]
    assert "2 slices" in capsys.readouterr().out


def test_the_cap_says_what_it_left_out(tmp_path, capsys):
    capture = captures.loop()
    result = cutictoc.trace(capture, tmp_path / "out.pftrace", max_slices=100, tracks="role")
    assert (result.slices, result.left_out) == (100, len(capture) - 100)
    assert result.bytes == (tmp_path / "out.pftrace").stat().st_size
    assert cutictoc.trace(capture, tmp_path / "out.pftrace", max_slices=0).slices == len(capture)

    capture.save(tmp_path / "c")
    assert main(["trace", str(tmp_path / "c"), "-o", str(tmp_path / "out"), "--max-slices", "100"]) == 0
    assert capsys.readouterr().err == f"cutictoc: warning: {result.notes[0].text}\n"


def test_ten_million_regions_have_full_statistics_and_a_capped_trace(tmp_path):
    row = np.arange(10_000_000, dtype=np.int32)
    capture = captures.build("step", row % 100 + 1.0, iteration=row, start_ns=row * 200.0)

    (step,) = capture.summary().rows
    result = cutictoc.trace(capture, tmp_path / "out.pftrace")

    assert (step.duration.count, step.duration.sum_ns, step.duration.p99_ns) == (10_000_000, 505_000_000, 99)
    assert (result.slices, result.left_out) == (1_000_000, 9_000_000)
    assert "9,000,000 of 10,000,000 samples" in result.notes[0].text


@pytest.mark.parametrize("options", [{"max_slices": -1}, {"tracks": "lane"}, {"format": "xml"}, {"from_ns": 1e15}])
def test_bad_trace_options_are_refused(tmp_path, options):
    with pytest.raises(cutictoc.UsageError):
        cutictoc.trace(captures.loop(), tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())
