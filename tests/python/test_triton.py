"""Triton compiles with no GPU, so this checks the regions that the pass finds in its PTX."""

import importlib
import linecache
import re
import sys
from types import SimpleNamespace

import pytest

from cutictoc._analysis.sass.sites import read_sites
from cutictoc._languages import front_ends, probing, triton_copies
from cutictoc._ptx import paste
from cutictoc._ptx.rewrite import Request
from cutictoc._ptx.syntax import RefusedError
from gpus import example, needed
from ptx_texts import assemble

POINTERS = {"x": "*fp32", "y": "*fp32", "z": "*fp32", "a": "*fp16", "b": "*fp16", "c": "*fp16", "out": "*i32"}


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    needed("triton")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRITON_CACHE_DIR", str(tmp_path_factory.mktemp("triton")))
        yield needed("kernels.triton_kernels")


def compiled(function, capability=90, warps=4, **constants):
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource, compile
    from triton.experimental.gluon._runtime import GluonASTSource

    signature = {name: "constexpr" if name in constants else POINTERS.get(name, "i32") for name in function.arg_names}
    aligned = {(n,): [["tt.divisibility", 16]] for n, kind in enumerate(signature.values()) if kind != "constexpr"}
    source = (GluonASTSource if function.is_gluon() else ASTSource)(function, signature, constants, aligned)
    return compile(source, target=GPUTarget("cuda", capability, 32), options={"num_warps": warps})


def probed(kernel):
    return triton_copies.probed_ptx(kernel.asm["ptx"], kernel.name, kernel.src.fn, Request(batches=True))


@pytest.fixture
def regions_in(monkeypatch):
    """For each role, the region that holds each kind of instruction in loops, after ptxas has taken the copy."""
    made = []
    body = paste.Paster.body
    monkeypatch.setattr(paste.Paster, "body", lambda self: made.append(self) or body(self))

    def find(kernel, *words):
        assert triton_copies.assemble(probed(kernel), kernel.metadata._asdict())
        flow, plan = made[-1]._flow, made[-1]._plan
        found, pending, seen = {}, [(-2, 0, ())], set()
        while pending:
            source, number, nest = pending.pop()
            nest = after(plan.on_edge.get((source, number)), nest)
            if number < 0 or (number, nest) in seen:
                continue
            seen.add((number, nest))
            role = next((cursor.role for cursor in plan.cursors if number in cursor.blocks), None)
            for step in flow.blocks[number].steps:
                nest = after(plan.before.get(step), nest)
                for word in words if flow.blocks[number].loop or not flow.loops else ():
                    if any(each.word.startswith(word) for each in flow.body[step].instructions()):
                        found.setdefault((role, word), set()).add("/".join(nest))
            pending += [(number, each, nest) for each in flow.blocks[number].successors]
        return found

    return find


def after(probe, nest):
    return (*nest[: len(nest) - len(probe.ends)], *(each.name for each in probe.begins)) if probe else nest


def test_regions_add_nothing_to_a_kernel(kernels):
    def instructions(function):
        lines = compiled(function, block=512).asm["ptx"].partition("{")[2].partition(".file")[0].split("\n")
        code = (line.partition("//")[0].replace(function.__name__, "").strip() for line in lines)
        return [line for line in code if line.endswith(";")]

    assert instructions(kernels.empty_region) == instructions(kernels.no_regions)
    assert probed(compiled(kernels.no_regions, block=512)) is None


@pytest.mark.parametrize(("capability", "product"), [(80, "mma.sync"), (90, "wgmma.mma")])
def test_regions_follow_their_instructions_through_pipelining(kernels, regions_in, capability, product):
    kernel = compiled(example("triton_kernel").product, capability, 8, tile=128, depth=64)
    found = regions_in(kernel, "cp.async.cg", "cp.async.wait", product)
    assert found == {("", "cp.async.cg"): {"load"}, ("", "cp.async.wait"): {"load"}, ("", product): {"dot"}}


@pytest.mark.parametrize("flatten", [False, True])
def test_the_wait_for_a_tile_lies_in_the_region_that_loads_it(kernels, regions_in, flatten):
    kernel = compiled(kernels.product, flatten=flatten, specialise=False)
    found = regions_in(kernel, "mbarrier.try_wait", "wgmma.mma", "stmatrix")
    assert found == {("", "mbarrier.try_wait"): {"load"}, ("", "wgmma.mma"): {"dot"}, ("", "stmatrix"): {"store"}}


def test_tritons_partitions_are_producers_and_consumers(kernels, regions_in):
    copy = "cp.async.bulk.tensor.2d.shared"
    found = regions_in(compiled(kernels.product, flatten=False, specialise=True), copy, "wgmma.mma")
    assert found == {("producer", copy): {"load"}, ("consumer", "wgmma.mma"): {"dot"}}


def test_gluons_partitions_have_their_functions_names(kernels, regions_in):
    found = regions_in(compiled(kernels.partitions), "ld.global")
    assert found == {("adder", "ld.global"): {"add"}, ("multiplier", "ld.global"): {"multiply"}}


@pytest.mark.parametrize("batches", [False, True])
@pytest.mark.parametrize("variant", ["example", "persistent", "flattened", "specialised"])
def test_products_get_batches_and_ptxas_keeps_their_wgmma_asynchronous(kernels, tmp_path, variant, batches):
    if variant == "example":
        kernel = compiled(example("triton_kernel").product, 90, 8, tile=128, depth=64)
    else:
        kernel = compiled(kernels.product, flatten=variant == "flattened", specialise=variant == "specialised")
    text = triton_copies.probed_ptx(kernel.asm["ptx"], kernel.name, kernel.src.fn, Request(batches=batches))
    assert "serialized" not in assemble(text, tmp_path)
    with open(tmp_path / "k.cubin", "rb") as cubin:
        kinds = {each.kind for each in read_sites(cubin).sites.values()}
    assert kinds == ({"batched"} if batches else {"cursor", "region"})


def test_regions_nest_through_helpers(kernels, regions_in):
    found = regions_in(compiled(kernels.with_helper, block=512), "ld.global", "ex2", "st.global")
    assert found == {("", "ld.global"): {"load"}, ("", "ex2"): {"caller/helper"}, ("", "st.global"): {"caller"}}


def test_regions_that_cannot_be_placed_are_a_reason_to_refuse(kernels, monkeypatch):
    with pytest.raises(RefusedError, match="none of its regions holds an instruction"):
        probed(compiled(kernels.empty_region, block=512))
    kernel = compiled(kernels.with_helper, block=512)
    bare = re.sub(r"\s\.(loc|file)\s.*", "", kernel.asm["ptx"])
    with pytest.raises(RefusedError, match="its line table is switched off"):
        triton_copies.probed_ptx(bare, kernel.name, kernel.src.fn, Request())
    monkeypatch.setitem(linecache.cache, kernels.__file__, (0, None, ["\n"] * 200, kernels.__file__))
    with pytest.raises(RefusedError, match="has changed since it was imported"):
        probed(kernel)


def test_a_kernel_that_the_cache_has_from_another_path_keeps_its_regions(kernels):
    kernel = compiled(kernels.with_helper, block=512)
    moved = kernel.asm["ptx"].replace(kernels.__file__, "/gone/cell.py").replace("triton_kernels.py", "cell.py")
    sites = re.compile(r".*cutictoc_place\d+\[.*")
    assert sites.findall(triton_copies.probed_ptx(moved, kernel.name, kernel.src.fn, Request())) == sites.findall(
        probed(kernel)
    )


def test_later_specialisations_are_named_by_what_differs():
    given = [("a", {"N": "1", "M": "2"}), ("b", {"N": "4", "M": "2"}), ("c", {"N": "1", "M": "2"}), ("a", {})]
    assert [triton_copies.name_for("named", *each) for each in given] == ["named", "named<N=4>", "named<#3>", "named"]


@pytest.mark.parametrize(("auto", "lines"), [(True, 1), (False, 0)])
def test_an_unknown_version_is_left_alone_and_named_once(monkeypatch, auto, lines):
    told = []
    monkeypatch.setitem(sys.modules, "future", SimpleNamespace(__version__="9.1.0+git"))
    monkeypatch.setattr(front_ends, "_unwrapped", {})
    monkeypatch.setattr(probing, "_current", probing.Probing(auto, bool, print, print, told.append, True))
    monkeypatch.setattr(importlib, "import_module", pytest.fail)
    front_ends._install(front_ends.FrontEnd("Future", "future", "future", (3, 5), (3, 9), "triton_launches"), None)
    front_ends.tell_of_unwrapped()
    said = "each kernel of Future gets no probes, because cutictoc does not know Future 9.1.0+git"
    assert list(map(str, told)) == [said] * lines


@pytest.mark.parametrize(
    ("settings", "batches"), [({"HOST_RINGS": "0"}, True), ({"HOST_RINGS": "1"}, False), ({"WATCHDOG": "5"}, False)]
)
def test_a_run_that_looks_for_hangs_or_crashes_gets_no_batches(monkeypatch, tmp_path, settings, batches):
    for name, value in {"FOLDER": str(tmp_path), "WATCHDOG": "", **settings}.items():
        monkeypatch.setenv(f"CUTICTOC_RUN_{name}", value)
    begun = []
    monkeypatch.setattr(probing, "_current", None)
    monkeypatch.setattr(probing, "begin", begun.append)
    front_ends.follow_run.__wrapped__()
    assert [each.batches for each in begun] == [batches]


def test_the_launcher_and_the_autotuner_are_wrapped(kernels):
    front_ends.install()
    assert front_ends._unwrapped == {}
    assert sys.modules["triton.backends.nvidia.driver"].CudaLauncher.__call__.__wrapped__
    assert sys.modules["triton.runtime.autotuner"].Autotuner._bench.__wrapped__
