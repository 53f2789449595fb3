"""Synthetic captures for tests and benchmarks. Their times are made up; tests/data/ has real ones."""

import dataclasses
import io
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np

from cutictoc._command import main
from cutictoc._data.capture import columns_of, make_capture
from cutictoc._data.columns import DTYPES, Columns
from cutictoc._data.info import (
    CPU_DEVICE,
    Device,
    Info,
    KernelTotal,
    Launch,
    Losses,
    Measure,
    RegionTotal,
    RoleTime,
    Site,
)
from cutictoc._data.subset import for_warps, warp_spans

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"

GPU = Device(
    id=0,
    name="Synthetic GPU",
    sm_count=132,
    nominal_hz=2e9,
    measured_hz=2e9,
    timer_step_ns=32,
    fit_error_ns=40,
    host_error_ns=1000,
    empty_region_cycles=8,
    probe_cycles=26,
    bare_probe_cycles=400,
)
CPU = Device(id=CPU_DEVICE, name="CPU", nominal_hz=1e9, measured_hz=1e9, timer_step_ns=1)


def build(region, duration_ns, *, gpu=GPU, kinds=None, info=None, **given):
    """A capture from columns, each a scalar or one entry a row; those not given are zero.

    `region` and `role` hold names, or are a pair (names, indices). A `value` of -1 is absent. `iteration` defaults
    to each warp's count of the region, `start_ns` to back-to-back regions in each warp. `kinds` maps a region to its
    site's kind, and `info` replaces fields of the `Info`. A warp lives from its first start to its last end.
    """
    given = {"role": "", "value": -1, **given, "region": region, "duration_ns": duration_ns}
    regions, given["region"] = _encode(given["region"], [])
    roles, given["role"] = _encode(given["role"], [""])
    rows = dict(zip(given, np.broadcast_arrays(*map(np.atleast_1d, given.values())), strict=True))
    zeros = np.zeros(len(rows["region"]), dtype=np.int64)
    warp = [rows.get(key, zeros) for key in ("launch", "block", "warp")]
    if "iteration" not in rows:
        rows["iteration"] = _running_sum([*warp, rows["region"]], zeros + 1)
    if "start_ns" not in rows:
        rows["start_ns"] = _running_sum(warp, rows["duration_ns"])
    on_cpu = rows.get("device", zeros) == CPU_DEVICE
    rows.setdefault("cycles", np.rint(rows["duration_ns"] * np.where(on_cpu, 1, gpu.measured_hz / 1e9)))

    # Two sites a region: without a value, and with one.
    kinds = kinds or {}
    sites = [
        Site(index, kinds.get(name, "region"), has_value=valued, file="kernel.cu", line=10 + index, function="kernel")
        for index, name in enumerate(regions)
        for valued in (False, True)
    ]
    rows["site"] = 2 * rows["region"] + (rows["value"] >= 0)
    rows["value"] = np.maximum(rows["value"], 0)
    columns = Columns._make(np.array(rows.get(name, zeros), dtype=dtype) for name, dtype in DTYPES.items())

    launches, measures = _launches(columns)
    used = {launch.device for launch in launches} or {0}
    devices = [CPU if number == CPU_DEVICE else dataclasses.replace(gpu, id=number) for number in sorted(used)]
    fields = dict(host="testhost", regions=regions, roles=roles, sites=sites, devices=devices)
    return make_capture(Info(**(fields | dict(launches=launches, measures=measures) | (info or {}))), columns)


def loop(regions=None, *, launches=1, blocks=8, warps=4, iterations=16, sms=4, noise=0.05, seed=0, scale=None, **rest):
    """A kernel whose warps run `regions` (name: ns) back to back in a loop. Blocks run in waves over `sms` SMs.

    `scale(rows)` gives a factor for each duration, from a dict of the columns (`region` as an index); `value` may be
    such a function too. `noise` is the sigma of a log-normal factor. Other arguments go to `build`.
    """
    regions = regions or {"load": 400, "math": 1000}
    shape = (launches, blocks, warps, iterations, len(regions))
    names = ("launch", "block", "warp", "iteration", "region")
    rows = {name: index.ravel() for name, index in zip(names, np.indices(shape, dtype=np.int32), strict=True)}
    rows["sm"] = rows["block"] % sms
    duration = np.array(list(regions.values()), dtype=float)[rows["region"]]
    duration *= np.random.default_rng(seed).lognormal(0, noise, len(duration)) * (scale(rows) if scale else 1)

    in_warp = duration.reshape(launches, blocks, warps, -1)
    ends = in_warp.cumsum(axis=3)
    block_ns = ends[..., -1].max(axis=2)
    block_start = np.zeros_like(block_ns)
    for sm in range(min(sms, blocks)):
        block_start[:, sm::sms] = block_ns[:, sm::sms].cumsum(axis=1) - block_ns[:, sm::sms]
    launch_ns = (block_start + block_ns).max(axis=1) + 5000
    block_start += (launch_ns.cumsum() - launch_ns)[:, None]
    rows["start_ns"] = (ends - in_warp + block_start[..., None, None]).ravel()

    rest = {key: each(rows) if callable(each) else each for key, each in rest.items()}
    rest.setdefault("gpu", dataclasses.replace(GPU, sm_count=sms))
    return build((list(regions), rows.pop("region")), duration, **(rows | rest))


def threads(regions=None, *, count=4, **rest):
    """`loop` on CPU threads."""
    return loop(regions, blocks=count, warps=1, sms=count, sm=0, device=CPU_DEVICE, **rest)


def pipeline(*, blocks=4, consumers=2, iterations=12, load_ns=900, math_ns=600, signal_lead_ns=0):
    """A producer warp that loads tiles into two slots, and consumer warps that wait for them. A value is a tile."""
    rows = []
    for block in range(blocks):
        producer = consumer = 0.0
        freed = [0.0, 0.0]
        for step in range(iterations):
            begin = max(producer, freed[step % 2])
            rows.append(("wait_empty", "producer", block, 0, producer, begin - producer + 20, -1))
            rows.append(("load", "producer", block, 0, begin + 20, load_ns, step))
            producer = begin + 20 + load_ns
            ready = max(consumer, producer - signal_lead_ns) + 20
            for warp in range(1, consumers + 1):
                rows.append(("wait_full", "consumer", block, warp, consumer, ready - consumer, -1))
                rows.append(("math", "consumer", block, warp, ready, math_ns, step))
            consumer = freed[step % 2] = ready + math_ns
    region, role, block, warp, start, duration, value = zip(*rows, strict=True)
    return build(region, duration, role=role, block=block, sm=block, warp=warp, start_ns=start, value=value)


def frames(count=5000, *, period_ns=100_000, latency_ns=40_000, first=0, seed=0):
    """A stream clock's capture: one timer, a sample a frame, and a few late frames."""
    random = np.random.default_rng(seed)
    duration = latency_ns * random.lognormal(0, 0.02, count) * np.where(random.random(count) < 0.002, 1.8, 1)
    frame = first + np.arange(count)
    info = dict(launches=[Launch(0, 0)], measures=[])
    return build("frame", duration, iteration=frame, start_ns=frame * period_ns, kinds={"frame": "timer"}, info=info)


def program(*runs):
    """Captures of the same regions one after another, each given with its kernel's name and its label, or None."""
    launches, measures, parts = [], [], []
    for capture, kernel, label in runs:
        first, shift = len(launches), launches[-1].end_ns + 5000 if launches else 0
        for each in capture.info.launches:
            moved = dict(id=first + each.id, start_ns=each.start_ns + shift, end_ns=each.end_ns + shift)
            launches.append(dataclasses.replace(each, kernel=kernel, measure=moved["id"] if label else None, **moved))
            measures += [Measure(label=label, device=each.device, span_ns=1, **moved)] if label else []
        own = columns_of(capture)
        parts.append(own._replace(launch=own.launch + first, start_ns=own.start_ns + shift))
    info = dataclasses.replace(runs[0][0].info, launches=launches, measures=measures)
    return keeping(make_capture(info, Columns._make(map(np.concatenate, zip(*parts, strict=True)))), True)


def keeping(whole, rows, lost=True):
    """What a profiler gives whose rings keep only `rows` of the passes of `whole`."""
    columns, info = columns_of(whole), whole.info
    totals = []
    for kernel in dict.fromkeys(launch.kernel for launch in info.launches):
        launches = [launch for launch in info.launches if launch.kernel == kernel]
        own = columns.take(np.isin(columns.launch, [launch.id for launch in launches]))
        for role in np.unique(own.role).tolist():
            times = [time for launch in launches for time in launch.roles if time.role == role]
            regions = []
            for region in np.unique(own.region[own.role == role]).tolist():
                ns = own.duration_ns[(own.role == role) & (own.region == region)]
                regions.append(RegionTotal(region, False, len(ns), ns.sum(), ns.max(), 32 * len(ns), len(ns), ns.sum()))
            warps, lifetime = sum(time.warps for time in times), sum(time.lifetime_ns for time in times)
            totals.append(KernelTotal(0, None, kernel, role, warps, lifetime, regions))
    kept = columns.take(np.broadcast_to(rows, len(whole)))
    device = dataclasses.replace(info.devices[0], losses=Losses(lost * (len(whole) - len(kept.region))))
    info = info if len(kept.region) == len(whole) else for_warps(info, warp_spans(kept), warp_spans(columns))
    return make_capture(dataclasses.replace(info, totals=totals, devices=[device]), kept)


def with_info(capture, **fields):
    return make_capture(dataclasses.replace(capture.info, **fields), columns_of(capture))


def run_cli(*arguments, **options):
    """Runs the `cutictoc` command of this checkout, and returns the finished process."""
    command = [sys.executable, "-m", "cutictoc", *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tools")} | options.pop("env", {})
    return subprocess.run(command, env=environment, capture_output=True, timeout=120, **{"text": True} | options)


def call_cli(*arguments):
    """`run_cli` in this process, which spares the imports."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main(list(map(str, arguments)))
    return subprocess.CompletedProcess(arguments, status, out.getvalue(), err.getvalue())


def _encode(texts, first):
    if isinstance(texts, tuple) and len(texts) == 2 and isinstance(texts[1], np.ndarray):
        given, indices = texts
    else:
        given = [texts] if isinstance(texts, str) else list(map(str, texts))
        indices = np.arange(len(given))
    number = {name: index for index, name in enumerate(dict.fromkeys([*first, *given]))}
    return list(number), np.array([number[name] for name in given], dtype=np.int32)[indices]


def _running_sum(keys, amounts):
    """For each row, the sum of `amounts` over the earlier rows that have its keys."""
    order = np.lexsort(keys)
    before = np.cumsum(amounts[order]) - amounts[order]
    first = np.ones(len(order), dtype=bool)
    first[1:] = np.any([key[order][1:] != key[order][:-1] for key in keys], axis=0)
    result = np.empty_like(before)
    result[order] = before - before[first][np.cumsum(first) - 1]
    return result


def _launches(columns):
    times = {}
    for (number, role), (warps, lifetime) in sorted(warp_spans(columns).items()):
        times.setdefault(number, []).append(RoleTime(role, warps, lifetime))
    size = max(times, default=0) + 1
    starts, ends, devices = np.full(size, np.inf), np.full(size, -np.inf), np.zeros(size, dtype=int)
    np.minimum.at(starts, columns.launch, columns.start_ns)
    np.maximum.at(ends, columns.launch, columns.start_ns + columns.duration_ns)
    devices[columns.launch] = columns.device
    launches, measures = [], []
    for number, roles in times.items():
        start, end, device = float(starts[number]), float(ends[number]), int(devices[number])
        event_ns = None if device == CPU_DEVICE else end - start + 3000
        launches.append(Launch(number, device, "kernel", number, start, end, roles))
        measures.append(Measure(number, "run", device, start, end, event_ns, end - start))
    return launches, measures
