"""Whether the probes time what their author meant, and what they cost the kernel: read from the SASS."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from os import PathLike

from cutictoc._analysis.sass.binary import Cubin, Function, cubins
from cutictoc._analysis.sass.flow import Flow
from cutictoc._analysis.sass.probes import Probes
from cutictoc._base.errors import UsageError
from cutictoc._base.progress import progress
from cutictoc._base.text import listed

from .occupancy import most_warps, resident_warps
from .regions import examine
from .result import Check, CheckedKernel, Problem, Resources

_OWN_KERNELS = "cutictoc::detail::"  # The library calibrates its probe with instrumented kernels of its own.


def check(
    binary: str | PathLike[str],
    *,
    baseline: str | PathLike[str] | None = None,
    kernel: str | None = None,
    arch: str | None = None,
) -> Check:
    """Looks at each instrumented kernel whose name contains `kernel`. Needs cuobjdump and nvdisasm, and no GPU.

    `baseline` is the same program built with -DCUTICTOC_DISABLE. `arch` is one such as "sm_90"; the default is all.
    """
    with cubins(binary) as units:
        probed = [unit for unit in units if unit.has_sites]
        if not probed:
            raise UsageError(
                f"{binary} has no TIC or TOC in its device code; was it built with -DCUTICTOC_DISABLE, or with "
                "another release of cutictoc?"
            )
        chosen = [unit for unit in probed if arch is None or unit.arch == "sm_" + arch.removeprefix("sm_")]
        if not chosen:
            raise UsageError(f"{binary} has no code for {arch}, only for {listed(sorted({u.arch for u in probed}))}")
        functions = [(unit, each) for unit in chosen for each in unit.functions if (kernel or "") in each.name]
        functions = [(unit, each) for unit, each in functions if not each.name.startswith(_OWN_KERNELS)]
        checked: list[CheckedKernel] = []
        with progress("checking", len(functions), "kernel") as advance:
            for unit, function in functions:
                checked += _check_function(unit, function)
                advance(1)
    if not checked:
        named = f" with {kernel!r} in its name" if kernel else ""
        raise UsageError(f"{binary} has no instrumented kernel{named}")
    checked.sort(key=lambda each: (each.name, each.arch))
    return Check(checked if baseline is None else _with_baseline(checked, baseline))


def _resources(function: Function, flow: Flow) -> Resources:
    opcodes = Counter(each.opcode for each in flow.code)
    return Resources(function.registers, function.stack_bytes, opcodes["STL"], opcodes["LDL"])


def _check_function(unit: Cubin, function: Function) -> Iterator[CheckedKernel]:
    text = unit.code(function)
    if "c[0x4]" not in text and "32@lo" not in text:
        return
    flow = Flow.of(text)
    probes = Probes(flow, unit.sites)
    if not probes.sites:
        return
    yield CheckedKernel(function.name, unit.arch, _resources(function, flow), None, *examine(probes))


def _with_baseline(checked: list[CheckedKernel], baseline: str | PathLike[str]) -> list[CheckedKernel]:
    wanted = {(each.name, each.arch) for each in checked}
    before = {}
    with cubins(baseline) as units:
        for unit in units:
            for function in unit.functions:
                if (function.name, unit.arch) in wanted:
                    flow = Flow.of(unit.code(function))
                    if unit.has_sites and Probes(flow, unit.sites).sites:
                        raise UsageError(f"the baseline {baseline} has probes too; build it with -DCUTICTOC_DISABLE")
                    before[function.name, unit.arch] = _resources(function, flow)
    if not before:
        missing = listed(f"{name} for {arch}" for name, arch in sorted(wanted))
        raise UsageError(f"the baseline {baseline} has none of the instrumented kernels: {missing}")
    return [_compared(each, before.get((each.name, each.arch))) for each in checked]


def _compared(kernel: CheckedKernel, old: Resources | None) -> CheckedKernel:
    new, warnings = kernel.resources, list(kernel.warnings)
    if old is None:
        warnings.append(Problem("no_baseline", "", "", 0, "The baseline does not have this kernel."))
    elif new.stack_bytes > old.stack_bytes and new.local_stores + new.local_loads > old.local_stores + old.local_loads:
        text = (
            f"The probes made this kernel spill: {new.stack_bytes - old.stack_bytes} more bytes of stack. Its times "
            "are not those of the plain kernel. Keep fewer regions open at once, or allow it more registers."
        )
        warnings.append(Problem("spills", "", "", 0, text))
    if old is not None:
        warnings += _lost_occupancy(old.registers, new.registers, kernel.arch)
    return dataclasses.replace(kernel, baseline=old, warnings=warnings)


def _lost_occupancy(old_registers: int, registers: int, arch: str) -> Iterator[Problem]:
    before, after = resident_warps(old_registers, arch), resident_warps(registers, arch)
    if after < before:
        text = (
            f"With the probes a thread has {registers} registers instead of {old_registers}, so an SM has room for "
            f"{after} warps instead of {before}, of {most_warps(arch)}. Unless shared memory or the grid already "
            "limits the kernel, fewer blocks run at once. Keep fewer regions open at once, or use __launch_bounds__."
        )
        yield Problem("occupancy", "", "", 0, text)
