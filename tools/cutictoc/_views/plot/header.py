"""What was measured, on what, by which clock, and what is missing."""

import textwrap

from cutictoc._base.text import counted, one_line
from cutictoc._data.info import CPU_DEVICE, Device, launch_labels
from cutictoc._data.totals import loss_effect
from cutictoc._native import plain_kernel_name, time_text

from .layout import Frame, Panel
from .style import ALERT, INK, MUTED, TEXT_SIZE, fitted, text_width
from .subject import Page, Subject

_LINE = 0.175
_TITLE = 0.36
_MOST = 4


def _clock(device: Device) -> str:
    nominal = f"{device.nominal_hz / 1e6:,.0f} MHz nominal"
    if device.id == CPU_DEVICE:
        return "CPU threads, on the steady clock."
    if device.model == "nominal":
        real = f" (it ran at {device.measured_hz / 1e6:,.0f} MHz)" if device.measured_hz else ""
        text = f"nominal clock model, {nominal}{real}"
    else:
        throttled = ": throttled" if device.throttled else ""
        text = f"measured clock, {device.measured_hz / 1e6:,.0f} MHz ({nominal}{throttled})"
        text += f", ±{time_text(device.fit_error_ns)}"
    empty = f"; an empty region reads {device.empty_region_cycles:.0f} cycles" if device.empty_region_cycles else ""
    return f"{device.name}: {text}{empty}."


def _timer_clock(device: Device) -> str:
    step = f": the clock steps by {time_text(device.timer_step_ns)}" if device.timer_step_ns else ""
    return f"{device.name or 'CPU'}{step}."


def _losses(device: Device, subject: Subject) -> str:
    lost = device.losses
    amount = ("" if lost.exact else "At least ") + f"{lost.total:,}"
    if subject.only_timers:
        return f"{amount} earlier intervals were overwritten; the figures are over those kept."
    settings = {"bytes": lost.needed_bytes, "regions_per_warp": lost.needed_regions_per_warp}
    cure = " and ".join(f"{name} = {needed:,}" for name, needed in settings.items() if needed)
    text = f"{amount} regions were lost on {device.name or 'the CPU'}; {loss_effect(subject.original.info)}."
    return f"{text} To keep all, set {cure}." if cure else text


def _lines(subject: Subject) -> list[tuple[str, str]]:
    """The lines of the header, each with its colour."""
    info = subject.original.info
    used = {row.device for row in subject.rows}
    lossy = [device for device in info.devices if device.losses.total]
    names = counted(len(subject.sampled), "timer" if subject.only_timers else "region")
    launches = "" if subject.only_timers else f" in {counted(len(subject.launches), 'launch')}"
    launches += f" of {len(info.ranks):,} ranks together" if len(info.ranks) > 1 else ""
    whole = "" if lossy or any(note.code == "cut_file" for note in info.notes) else ", none lost"
    lines = [(f"{counted(len(subject.capture), 'sample')} of {names}{launches}{whole}.", INK)]
    if draws := {launch.one_block_in for launch in info.launches} - {1}:
        drawn = f"one block in {max(draws):,}" if len(draws) == 1 else f"as few as one block in {max(draws):,}"
        text = f"Launches of short warps recorded {drawn}, so counts are estimates; one_block_in = 1 keeps every warp."
        lines.append((text, INK))
    describe = _timer_clock if subject.only_timers else _clock
    gpus = used - {CPU_DEVICE}
    numbers = {number: f"GPU {number}, " for number in gpus if len(gpus) > 1}
    lines += [(numbers.get(each.id, "") + describe(each), MUTED) for each in info.devices if each.id in used][:_MOST]
    if probed := [row.kernel for row in subject.all_rows if row.kernel.probe_effect is not None]:
        most = max(probed, key=lambda kernel: kernel.probe_effect or 0)
        effect = "under 1%" if (most.probe_effect or 0) < 0.01 else f"about {most.probe_effect:.0%}"
        lines.append((f"The probe slows {fitted(most.name, 4)} by {effect}.", MUTED))
    timed = [row for row in subject.original.summary().measures if row.event_ns and row.span_ns]
    for row in timed[:_MOST]:
        times = f"{time_text(row.event_ns or 0)} by cudaEvents, {time_text(row.span_ns or 0)} in the kernel"
        mean = f" (means of {row.calls:,} calls)" if row.calls > 1 else ""
        lines.append((f"{fitted(row.label, 3)}: {times}{mean}.", MUTED))
    alerts = [_losses(device, subject) for device in lossy] + [
        note.text for note in info.notes if note.code not in ("filtered", "ranks_aligned")
    ]
    lines += [(note.text, MUTED) for note in info.notes if note.code == "ranks_aligned"]
    lines += [(note.text, INK) for note in info.notes if note.code == "filtered"][-_MOST:]
    lines += [(text, ALERT) for text in alerts[:_MOST]]
    if len(alerts) > _MOST:
        lines.append((f"`cutictoc report` has {counted(len(alerts) - _MOST, 'more note')}.", ALERT))
    return lines


def _title(subject: Subject) -> str:
    labels = launch_labels(subject.info)
    names = [labels.get(launch.id, subject.kernel_names[launch.kernel]) for launch in subject.launches]
    kernels = {subject.kernel_names[launch.kernel] for launch in subject.launches if launch.device != CPU_DEVICE}
    if len(kernels) > 1:
        names = [row.kernel.name for row in subject.all_rows]
    elif kernels:
        [kernel] = kernels
        names = [kernel, *(name for name in names if name != plain_kernel_name(kernel))]
    distinct = list(dict.fromkeys(filter(None, subject.sampled if subject.only_timers else names)))
    return ", ".join(distinct[:3]) + (f" and {len(distinct) - 3:,} more" if len(distinct) > 3 else "") or "Capture"


def panel(subject: Subject, page: Page) -> Panel:
    room = int(1.08 * page.width / text_width("x"))
    lines = [
        (part, color)
        for text, color in _lines(subject)
        for part in textwrap.wrap(one_line(text[: 4 * room]), room, max_lines=3, placeholder=" …")
    ]

    def draw(frame: Frame) -> None:
        # Side by side, the files' names are what tells the captures apart.
        names = (_title(subject), subject.name)
        title, aside = reversed(names) if subject.name and len(page.subjects) > 1 else names
        frame.text(0, 0.12, fitted(title, 0.58 * frame.width, 15), size=15, weight="bold")
        frame.text(frame.width, 0.15, fitted(aside, 0.33 * frame.width), color=MUTED, ha="right")
        for index, (text, color) in enumerate(lines):
            frame.text(0, _TITLE + (index + 0.4) * _LINE, text, color=color, size=TEXT_SIZE)

    return Panel(_TITLE + len(lines) * _LINE, draw)
