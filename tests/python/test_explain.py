"""`cutictoc explain` on counters that an H200 recorded. A script that plays the recording stands in for ncu."""

import csv
import io
import json
import os
import re
import shutil
import sys
from functools import cache

import pyarrow as pa
import pytest
from pytest import approx

import captures
import cutictoc
import explained
from cutictoc._analysis.explain import ncu
from cutictoc._analysis.findings.counters import CODES
from cutictoc._analysis.sass.binary import Cubin
from cutictoc._data.capture import counters_of, with_counters
from cutictoc._data.counters import COUNTERS_KEY
from cutictoc._data.info import Binary
from explained import CAPTURE, line_of

STAND_IN = """#!{python}
import json, pathlib, sys
here, arguments = pathlib.Path(__file__).parent, sys.argv[1:]
option = lambda name: arguments[arguments.index(name) + 1]
log = pathlib.Path(option("--log-file"))
if "--import" in arguments:
    source, header, raw = (here / "counters.csv").read_text().partition('"ID",')
    log.write_text(source if option("--page") == "source" else header + raw)
elif (here / "failure").exists():
    log.write_text((here / "failure").read_text())
    sys.exit(1)
else:
    (here / "arguments").write_text(json.dumps(arguments))
    pathlib.Path(option("--export")).write_bytes(b"NVR\\0")
"""


@cache
def report():
    return cutictoc.report(explained.capture())


def regions(kernel):
    return {
        each.region: each for counters in report().counters if counters.kernel == kernel for each in counters.regions
    }


@cache
def scatter_only():
    """The CSV without the instructions of the other kernels, which is quicker to read."""
    source, header, raw = explained.csv_text().partition('"ID",')
    own = next(each for each in source.split('"Kernel Name",') if each.startswith('"scatter'))
    return f'"Kernel Name",{own}{header}{raw}'


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    """The working folder has counters.csv, explained.cubin and a.arrows."""
    monkeypatch.chdir(tmp_path)
    shutil.copyfile(CAPTURE, "a.arrows")
    return explained.write_inputs(tmp_path, scatter_only())


@pytest.fixture
def stand_in(inputs, tmp_path, monkeypatch):
    (tmp_path / "ncu").write_text(STAND_IN.format(python=sys.executable))
    (tmp_path / "ncu").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    return tmp_path


def explain(*arguments):
    return captures.call_cli("explain", "--capture", "a.arrows", "--binary", "explained.cubin", *arguments)


def test_each_fault_is_found_on_its_line_and_the_healthy_kernel_gets_none():
    found = {(each.kernel, each.code): each for each in report().findings if each.code in CODES}
    assert {key: (each.region, each.line) for key, each in found.items()} == {
        ("scatter", "uncoalesced"): ("store", line_of("a sector of its own")),
        ("tiled<0>", "bank_conflicts"): ("store", line_of("a column is one bank")),
        ("uneven", "divergence"): ("rare", line_of("fmaf(")),
        ("histogram", "load_latency"): ("load", line_of("The wait for this load")),
        ("tree", "barriers"): ("halve", line_of("Ever fewer threads")),
        ("square<1>", "low_reuse"): ("products", line_of("sums[i][j] +=")),
        ("square<2>", "low_reuse"): ("products", line_of("sums[i][j] +=")),
    }
    assert found["tree", "barriers"].figures == {"barriers": 8}
    assert found["scatter", "uncoalesced"].figures == {"access": "stores", "ratio": 8}
    assert found["tiled<0>", "bank_conflicts"].figures == {"ratio": 32}
    assert found["uneven", "divergence"].figures == {"lanes": 4}


def test_the_stake_of_bank_conflicts_is_near_what_padding_saves():
    duration_ns = {each.kernel: each.duration_ns for each in report().counters}
    (finding,) = [each for each in report().findings if each.code == "bank_conflicts"]
    assert finding.share == approx(1 - duration_ns["tiled<1>"] / duration_ns["tiled<0>"], abs=0.1)


def test_halving_the_loads_gains_what_was_estimated_and_no_other_kind_has_a_range():
    duration_ns = {each.kernel: each.duration_ns for each in report().counters}
    gains = {each.kernel: each.gain for each in report().findings if each.gain}
    assert gains.keys() == {"square<1>", "square<2>"}
    gain = gains["square<1>"]
    assert gain.high / 2 <= gain.low <= 1 - duration_ns["square<2>"] / duration_ns["square<1>"] <= gain.high
    assert f"should save {gain} of" in " ".join(str(report()).split())


def test_busy_tensor_cores_limit_what_a_gemms_waits_can_gain():
    """One block of the tutorial's GEMM. With 3 stages it waits much, and yet is as fast as with 4."""
    capture = cutictoc.load(captures.DATA / "faults" / "hopper_gemm_3_stages.arrows")
    timed, counted = cutictoc.report(with_counters(capture, [])), cutictoc.report(capture)
    assert ([each.code for each in timed.findings], counted.findings) == (["role_wait"], [])
    before, after = ({each.region: each.saved_at_most for each in found.what_ifs} for found in (timed, counted))
    assert before["copy"] > after["copy"] == approx(1 - counted.counters[0].usage["arithmetic"])
    assert before["mma"] == after["mma"]


def test_a_regions_counts_are_those_of_its_own_accesses():
    warps, load, store = 4096**2 // 32, regions("scatter")["load"], regions("scatter")["store"]
    assert (load.sectors, load.ideal_sectors) == (4 * warps, 4 * warps)
    assert (store.sectors, store.ideal_sectors) == (32 * warps, 4 * warps)
    assert sum(each.share for each in regions("scatter").values()) == approx(1, abs=0.001)


def test_the_probes_instructions_are_left_out():
    for kernel in counters_of(explained.capture()):
        texts = [each.text for each in kernel.instructions]
        assert texts and not [text for text in texts if re.search(r"SR_CLOCK|SR_GLOBALTIMER|PMTRIG|VOTE|c\[0x3", text)]
    (scatter,) = [each for each in counters_of(explained.capture()) if each.kernel == "scatter"]
    assert [each.kind for each in scatter.instructions if each.sectors] == ["global load", "global store"]


def test_with_no_line_numbers_a_finding_points_at_its_region(inputs, monkeypatch):
    code = Cubin.code
    monkeypatch.setattr(Cubin, "code", lambda *given: re.sub(r"//## File.*", "", code(*given)))
    found = cutictoc.report(cutictoc.explain(CAPTURE, inputs[0], binary=inputs[1])).findings
    assert [(each.region, each.line) for each in found if each.code in CODES] == [("store", line_of("TOC(store)"))]


def test_a_wait_is_counted_at_its_load_although_the_clock_sees_it_in_the_next_region():
    shares = {row.region: row.share for row in report().summary.rows if row.kernel == "histogram"}
    assert shares["atomics"] > 5 * shares["load"]
    load, atomics = regions("histogram")["load"], regions("histogram")["atomics"]
    assert load.share > 5 * atomics.share
    assert load.stalls["global memory"] > 0.8


def test_the_report_traces_the_recorded_wait_to_its_load_with_no_counters(inputs):
    status = inputs[1].stat()
    binaries = [Binary(str(inputs[1]), status.st_size, status.st_mtime_ns)]
    (wait,) = cutictoc.report(captures.with_info(cutictoc.load(CAPTURE), binaries=binaries)).load_waits
    assert (wait.kernel, wait.region, wait.load_region) == ("histogram", "atomics", "load")
    assert wait.line == line_of("The wait for this load")


def test_the_text_and_the_json_have_the_counters():
    assert re.search(r"Counters of scatter, .*\n  busy: DRAM .*\n.*\n(.*\n)?  store .* 8\.0× ", str(report()))
    counters = json.loads(json.dumps(report().to_dict()))["counters"]
    (tiled,) = [each for each in counters if each["kernel"] == "tiled<0>"]
    (line,) = [each for each in tiled["lines"] if each["line"] == line_of("a column is one bank")]
    assert (line["wavefronts"] / line["ideal_wavefronts"], tiled["usage"]["l1"] > 0.7) == (32, True)
    assert len(json.dumps(counters)) < 4000 * len(counters)


def test_the_counters_last_through_saving_filters_and_names(tmp_path):
    capture = explained.capture()
    path = capture.filter(kernel="scatter").save(tmp_path / "a.arrows")
    assert counters_of(cutictoc.load(path)) == counters_of(capture)
    assert counters_of(cutictoc.load(path, launch="scatter", from_ns=1)) == counters_of(capture)
    assert [each.kernel for each in cutictoc.report(path, value_names={1: "one"}).counters] == ["scatter"]
    assert {each.code for each in cutictoc.report(path, region="store").findings} & CODES == {"uncoalesced"}
    with pa.ipc.new_file(tmp_path / "b.arrows", capture.samples.schema) as writer:
        writer.write_table(capture.samples)
    assert counters_of(cutictoc.load(tmp_path / "b.arrows")) == counters_of(capture)


@pytest.mark.parametrize("damage", [b"[", b"[{}]", b"3", b'[{"kernel": "k", "instructions": [[1]]}]'])
def test_damaged_counters_are_named(damage, tmp_path):
    table = captures.loop().samples
    table = table.replace_schema_metadata(table.schema.metadata | {COUNTERS_KEY: damage})
    with pa.ipc.new_stream(tmp_path / "a.arrows", table.schema) as writer:
        writer.write_table(table)
    with pytest.raises(cutictoc.FormatError, match=r"a\.arrows: its hardware counters are damaged"):
        cutictoc.load(tmp_path / "a.arrows")


def test_the_command_adds_counters_to_a_file_and_changes_nothing_else(inputs):
    done = explain("--ncu-report", "counters.csv")
    assert (done.returncode, done.stderr) == (0, "cutictoc: the counters of 1 kernel are in a.arrows\n")
    assert done.stdout == captures.call_cli("report", "a.arrows").stdout and "uncoalesced" in done.stdout
    before, after = cutictoc.load(CAPTURE), cutictoc.load("a.arrows")
    assert (after.info, after.samples) == (before.info, before.samples)
    assert str(cutictoc.summary("a.arrows")) == str(cutictoc.summary(CAPTURE))


def test_new_counters_replace_only_those_of_their_kernels(inputs):
    again = cutictoc.explain(explained.capture(), inputs[0], binary=inputs[1])
    assert sorted(counters_of(again), key=str) == sorted(counters_of(explained.capture()), key=str)


def regrouped(text, group, point):
    def cell(text):
        number = re.fullmatch(r"(\d+)(?:\.(\d+))?", text)
        return f"{int(number[1]):,}".replace(",", group) + (point + number[2] if number[2] else "") if number else text

    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_ALL).writerows(map(cell, row) for row in csv.reader(io.StringIO(text)))
    return out.getvalue()


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: f"==PROF== Connected to process 7\nThe program's own output\n{text}".encode(),
        lambda text: text.replace("\n", "\n \n").encode(),
        lambda text: regrouped(text, ",", ".").encode(),
        lambda text: regrouped(text, ".", ",").encode(),
        lambda text: regrouped(text, "\u202f", ",").encode(),
    ],
    ids=["BOM and CRLF", "log lines", "blank lines", "English", "German", "French"],
)
def test_a_csv_as_users_save_it_reads_as_a_clean_one(saved, tmp_path):
    (tmp_path / "clean.csv").write_text(scatter_only())
    (tmp_path / "saved.csv").write_bytes(saved(scatter_only()))
    assert ncu.read_report(tmp_path / "saved.csv") == ncu.read_report(tmp_path / "clean.csv")


def test_a_listing_that_ncu_prints_twice_is_one_launch(tmp_path):
    source, header, raw = scatter_only().partition('"ID",')
    (tmp_path / "twice.csv").write_text(2 * source + header + raw)
    (profile,) = ncu.read_report(tmp_path / "twice.csv")
    assert (profile.grid, profile.block) == ([128, 512, 1], [32, 8, 1])


def test_without_the_page_raw_there_are_counters_and_the_report_says_what_findings_need(inputs):
    inputs[0].write_text(scatter_only().partition('"ID",')[0])
    done = explain("--ncu-report", "counters.csv")
    assert "8.0×" in done.stdout and "uncoalesced" not in done.stdout
    assert "need the section SpeedOfLight" in done.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: "", "counters.csv: it has no counters of instructions"),
        (lambda text: text.replace("STG.E", "STG.E.64"), "measured other instructions for 'scatter'"),
        (lambda text: text[:20_000], "measured other instructions for 'scatter'"),
        (lambda text: text.replace("scatter", "gather"), "measured 'gather.*, and the capture has 'histogram'"),
        (lambda text: text.replace('"524288"', '"many"'), "counters.csv: 'many' is not a number"),
    ],
)
def test_a_report_that_does_not_fit_is_refused_and_the_capture_is_intact(inputs, change, message):
    inputs[0].write_text(change(scatter_only()))
    done = explain("--ncu-report", "counters.csv")
    assert done.returncode == 2 and re.search(message, done.stderr), done.stderr
    assert inputs[0].with_name("a.arrows").read_bytes() == CAPTURE.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "no program to run"),
        ("--capture a.arrows --ncu-report counters.csv -- true", "nothing is run"),
        ("--capture a.arrows --ncu-report counters.csv -o counters.csv", "would replace"),
        ("--capture a.arrows --ncu-report counters.csv", "No such file or directory; --binary names"),
        ("--ncu-report absent.csv -- true", "absent.csv: No such file"),
        ("--skip -1 -- true", "must not be negative"),
    ],
)
def test_a_mistake_is_named(inputs, arguments, message):
    done = captures.call_cli("explain", *arguments.split())
    assert done.returncode == 2 and message in done.stderr, done.stderr


def test_a_capture_with_no_kernel_is_refused(inputs):
    with pytest.raises(cutictoc.UsageError, match="no regions of a GPU kernel"):
        cutictoc.explain(captures.threads(), inputs[0])


def test_ncu_is_asked_for_the_captures_kernels_and_gets_the_programs_words_unchanged(stand_in):
    done = explain("-o", "b.arrows", "--", "true", "--kill", "a b; c")
    assert done.returncode == 0 and "uncoalesced" in done.stdout
    assert (len(counters_of(cutictoc.load("b.arrows"))), counters_of(cutictoc.load("a.arrows"))) == (1, ())
    arguments = json.loads((stand_in / "arguments").read_text())
    assert arguments[-3:] == [shutil.which("true"), "--kill", "a b; c"]
    chosen = re.compile(arguments[arguments.index("--kernel-id") + 1].split(":")[3])
    assert [bool(chosen.search(name)) for name in ("_Z7scatterPKfPf", "_Z5tiledILi1EEvPKfPf", "other")] == [1, 1, 0]


def test_chosen_launches_are_passed_on(stand_in):
    explain("--kernel", "sca", "--skip", "3", "--count", "2", "--", "true")
    arguments = " ".join(json.loads((stand_in / "arguments").read_text()))
    assert "--kernel-name regex:sca --launch-skip 3 --launch-count 2" in arguments


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        ("==ERROR== ERR_NVGPUCTRPERM - The user does not have permission", "may not read the GPU's counters"),
        ("==WARNING== No kernels were profiled.", "ncu says: No kernels were profiled."),
        ("", "ncu ended with status 1"),
        (None, "ncu is not on the PATH"),
    ],
)
def test_with_no_counters_to_be_had_the_cause_and_the_rest_are_given(stand_in, monkeypatch, failure, cause):
    if failure is None:
        monkeypatch.setenv("PATH", "")
    else:
        (stand_in / "failure").write_text(failure)
    done = explain("--", "true")
    assert (done.returncode, done.stdout) == (0, captures.call_cli("report", CAPTURE).stdout)
    assert "warning: there are no new counters" in done.stderr and cause in done.stderr


def test_a_program_that_fails_is_not_run_again(stand_in):
    done = captures.run_cli("explain", "--", "sh", "-c", "echo ran >> runs; exit 7")
    assert (done.returncode, (stand_in / "runs").read_text()) == (7, "ran\n")
    assert not (stand_in / "arguments").exists()
