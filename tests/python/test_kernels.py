"""Kernels and labels stay apart in tables, filters, reports, plots and comparisons."""

import dataclasses
import json

import numpy as np
import pytest
from pytest import approx

import captures
import cutictoc
import streams
from captures import call_cli, keeping, program, with_info
from cutictoc._data.capture import columns_of
from cutictoc._views.plot.breakdown import bars
from cutictoc._views.plot.style import TIME
from cutictoc._views.plot.subject import Subject

SMALL = "void ns::kernel(float *, int) [with int N = 4; T = float]"
LARGE = "void ns::kernel<8, float>(float*, int)"


def run(load_ns, math_ns, **options):
    return captures.loop({"load": load_ns, "math": math_ns}, **{"launches": 4, "noise": 0, "blocks": 4} | options)


def two_kernels(scale=1):
    return program((run(870 * scale, 130), SMALL, None), (run(200, 9800), LARGE, None))


def two_labels():
    return program((run(700, 300), "kernel", "small"), (run(26_000, 300), "kernel", "=large"))


def loads(table, *names):
    return [tuple(row[name] for name in names) for row in table.to_pylist() if row.get("region", "load") == "load"]


def slowed(capture, probe_cycles):
    """The probe's effect is estimated only for launches whose shape is known."""
    devices = [dataclasses.replace(each, probe_cycles=probe_cycles) for each in capture.info.devices]
    launches = [dataclasses.replace(each, grid=[1, 1, 1], block=[32, 1, 1]) for each in capture.info.launches]
    return with_info(capture, devices=devices, launches=launches)


def test_tables_have_each_kernel_and_label():
    kernels, labels = two_kernels(), two_labels()
    assert loads(kernels.summary().table, "kernel", "share") == [(LARGE, approx(0.02)), (SMALL, approx(0.87))]
    assert loads(labels.summary().table, "label", "mean_ns") == [("=large", 26_000), ("small", 700)]
    assert [each.name for each in kernels.summary().kernels] == ["ns::kernel<8, float>", "ns::kernel<4, float>"]
    assert loads(kernels.statistics("kernel"), "kernel", "max_ns") == [(SMALL, 870), (LARGE, 9800)]
    assert loads(kernels.statistics("label"), "label", "count") == [("", len(kernels))]
    assert loads(labels.statistics(["label", "rank", "region"]), "label", "p50_ns") == [
        ("small", 700),
        ("=large", 26e3),
    ]
    assert set(loads(labels.samples, "kernel", "label", "duration_ns")) == {
        ("kernel", "small", 700),
        ("kernel", "=large", 26_000),
    }


def test_a_label_stays_text_in_csv(tmp_path):
    assert '"\'=large"' in cutictoc.export(two_labels(), tmp_path / "a.csv").read_text()


@pytest.mark.parametrize(("name", "kernels"), [(SMALL, 1), ("ns::kernel<4, float>", 1), ("kernel", 2)])
def test_a_kernel_answers_to_each_of_its_names_and_keeps_its_totals(name, kernels):
    capture = two_kernels()
    assert len(capture.filter(kernel=name).info.totals) == len(capture.filter(launch=name).summary().kernels) == kernels


def test_the_report_groups_by_kernel_and_label(tmp_path):
    assert loads(cutictoc.report(two_kernels()).groups, "kernel", "mean_ns") == [(SMALL, 870), (LARGE, 200)]
    assert loads(cutictoc.report(two_labels()).groups, "label", "mean_ns") == [("small", 700), ("=large", 26_000)]
    assert loads(cutictoc.report(two_labels(), label="small").groups, "mean_ns") == [(700,)]
    path = two_kernels().save(tmp_path / "a.arrows")
    assert "\nns::kernel<4, float>  -  " in call_cli("report", path, "--by", "kernel,label").stdout
    assert json.loads(call_cli("report", path, "--json").stdout)["kernels"][0]["launches"] == 4


def test_groups_by_label_say_when_they_lack_lost_samples():
    whole = two_labels()
    lossy = keeping(whole, columns_of(whole).iteration >= 8)
    by_label, by_kernel = (cutictoc.report(lossy, by=key) for key in ("label", "kernel"))
    assert by_label.to_dict()["kept_only"] and "groups cover only the kept samples" in str(by_label)
    assert not by_kernel.to_dict()["kept_only"] and by_kernel.groups["count"].to_pylist() == [len(whole)]


def test_ranks_are_compared_kernel_by_kernel():
    ranks = [with_info(each, rank=n, pid=n, world_size=3) for n, each in enumerate((two_kernels(), two_kernels(2)))]
    ranks.append(with_info(program((run(870, 130), SMALL, None)), rank=2, pid=2, world_size=3))
    report = cutictoc.report(ranks)
    assert [(each.code, each.kernel, each.rank) for each in report.findings] == [
        ("slow_rank", "ns::kernel<4, float>", 1)
    ]
    assert loads(report.groups, "rank", "kernel")[-2:] == [(1, LARGE), (2, SMALL)]


def test_a_streamed_files_summary_takes_labels_from_later_batches(tmp_path):
    whole = two_labels()
    first, second = (whole.filter(label=label) for label in ("small", "=large"))
    streams.write(tmp_path / "a", [with_info(first, measures=[]), with_info(second, measures=whole.info.measures)])
    assert loads(cutictoc.summary(tmp_path / "a").table, "label", "mean_ns") == [("=large", 26_000), ("small", 700)]


def test_plots_keep_kernels_apart():
    subject = Subject(two_kernels(), "", TIME)
    assert [(row.region, row.duration.p50_ns) for row in subject.rows if row.name == "load"] == [
        ("load (ns::kernel<8, float>)", 200),
        ("load (ns::kernel<4, float>)", 870),
    ]
    assert bars(subject)[1].shares["load (ns::kernel<4, float>)"] == approx(0.87)
    whole = two_labels()
    views = ["regions", "iterations", "timeline", "pipeline", "heatmap", "breakdown", "latency"]
    figure = cutictoc.plot(keeping(whole, columns_of(whole).iteration >= 8), view=views)
    assert {"load (small)", "kernel, small, kept samples only"} <= {text.get_text() for text in figure.texts}


def verdicts(changes):
    return [(each._title, each.verdict) for each in changes if each.name != "math"]


def test_diff_compares_each_kernel_with_itself():
    result = cutictoc.diff(two_kernels(), two_kernels(2))
    assert verdicts(result.regions) == [
        ("load (ns::kernel<8, float>)", "same"),
        ("load (ns::kernel<4, float>)", "slower"),
    ]
    alone = program((run(870, 130), SMALL, None))
    assert verdicts(cutictoc.diff(two_kernels(), alone).regions) == [
        ("load (ns::kernel<8, float>)", "only before"),
        ("load (ns::kernel<4, float>)", "same"),
    ]
    small = two_labels().filter(label="small")
    assert verdicts(cutictoc.diff(two_labels(), small).regions) == [
        ("load (small)", "same"),
        ("load (=large)", "only before"),
    ]


def test_diff_matches_a_kernel_whose_template_argument_changed():
    result = cutictoc.diff(program((run(870, 130), SMALL, None)), program((run(200, 130), LARGE, None)))
    assert verdicts([*result.regions, *result.kernels]) == [("load", "faster"), ("kernel", "faster")]


def test_diff_of_two_hundred_kernels_fits_a_page_and_shows_the_change():
    usual, slow = (run(load_ns, 100, launches=3, blocks=1, warps=1, iterations=1) for load_ns in (100, 150))
    before = program(*((slow, f"k{n}", None) for n in range(200)))
    after = program(*((usual if n == 199 else slow, f"k{n}", None) for n in range(200)))
    text = str(cutictoc.diff(before, after))
    assert text.count("\n") < 66 and "load (k199)" in text


@pytest.mark.parametrize(("probe_cycles", "told"), [(5, False), (2000, True)])
def test_a_large_effect_of_the_probe_is_a_finding_and_a_note(probe_cycles, told):
    before, after = (slowed(program((run(ns, 2000), "kernel", None)), probe_cycles) for ns in (2000, 3000))
    for capture in (before, keeping(before, False, lost=False)):
        findings = cutictoc.report(slowed(capture, probe_cycles)).findings
        assert ("probe_effect" in [each.code for each in findings]) == told
    for filters in ({}, {"launch": "1-"}):
        assert [note.code for note in cutictoc.diff(before, after, **filters).notes] == ["probe_effect"] * told


def test_time_slices_of_another_process_are_found_and_named():
    def sliced(rows):
        return np.where(rows["iteration"] % 21 == 20, 2501 / 101, 1)

    options = dict(regions={"work": 101_000}, blocks=16, sms=16, warps=1, iterations=210, noise=0.001)
    (finding,) = cutictoc.report(captures.loop(scale=sliced, **options)).findings
    assert (finding.code, finding.share) == ("time_slices", approx(0.53, abs=0.01))
    assert finding.figures == approx(dict(count=10, pause_ns=2.4e6, mean_ns=215e3, usual_ns=101e3, launch=0), rel=0.01)
    # The same passes on half of the SMs are the kernel's own.
    half = captures.loop(scale=lambda rows: np.where(rows["block"] < 8, sliced(rows), 1), **options)
    assert "time_slices" not in [each.code for each in cutictoc.report(half).findings]
