"""Runs a program with the profiler preloaded. tools/run/settings.hpp is the other end."""

import json
import os
import resource
import signal
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path

from cutictoc import _native
from cutictoc._base.errors import Error, UsageError
from cutictoc._base.option_names import as_flags
from cutictoc._languages.kernels import NO_PTX, ProbedKernel
from cutictoc._ptx.names import name_of

from .earlier import EarlierFiles
from .pass_server import PassServer

LIBRARY = Path(__file__).parents[1] / "libcutictoc_run.so"
_STARTUP = Path(__file__).parents[1] / "_languages" / "startup"

#: Job control reaches the program from the terminal, and must stop this process too.
_PASSED_ON = {
    *(signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGABRT),
    *(signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM, signal.SIGWINCH),
}


@dataclass
class File:
    path: Path
    #: None if the process did not close the file.
    summary: _native.Summary | None = None
    watchdog: Path | None = None

    @property
    def samples(self) -> int:
        return sum(row.samples for row in self.summary.rows) if self.summary else 0

    @property
    def passes(self) -> int:
        """Those that the totals cover, which include the samples."""
        return sum(row.duration.count for row in self.summary.rows) if self.summary else 0

    @property
    def losses(self) -> dict[int, Mapping[str, int]]:
        """The members of `loss_info`, by device."""
        devices = json.loads(self.summary.__getstate__())["devices"] if self.summary else []
        return {device["id"]: device["losses"] for device in devices}


@dataclass
class Outcome:
    #: The exit status, or minus the signal that ended the program.
    status: int
    files: list[File]
    #: The texts that the processes wrote to the journal, by the kind of event.
    events: Mapping[str, list[str]]
    #: The files of an earlier run that this one did not replace. Their names now end in .old.
    set_aside: Sequence[Path] = ()
    #: The kernels that the PTX pass was to give probes.
    kernels: Sequence[ProbedKernel] = ()

    def why_nothing(self) -> str:
        events = self.events
        if "preloaded" not in events:
            return "the profiler could not be preloaded; the program must be linked dynamically, and not be setuid"
        if "own_profiler" in events:
            return "the program makes its own profiler, so its regions went there"
        if "error" in events or "foreign" in events or (self.kernels and "device_code" not in events):
            return "see above"
        if "none_chosen" in events and "launched" in events:
            return events["none_chosen"][0].removesuffix(".")
        if "device_code" in events and "launched" in events:
            return "kernels were launched, but none reached a TOC, or sampling left all of them out"
        if "device_code" in events:
            return "the program has instrumented kernels, but launched none"
        if "host_code" in events:
            return "the program includes cutictoc.cuh, but reached no TOC"
        return "no process had code that was compiled with cutictoc.cuh and without CUTICTOC_DISABLE" + (
            "; --auto gives probes to kernels that have PTX" if "launched" in events else ""
        )


def _environment(folder: str, output: Path, options: Mapping[str, Sequence[int | str]]) -> dict[bytes, bytes]:
    # The environment as this process received it. Python and the command have both added to os.environ since.
    pairs = (entry.partition(b"=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0"))
    environment = {name: value for name, _, value in pairs if name and not name.startswith(b"CUTICTOC_RUN_")}

    def append(name: bytes, path: Path | str) -> None:
        environment[name] = b":".join(filter(None, [environment.get(name), os.fsencode(path)]))

    if " " in str(LIBRARY):  # LD_PRELOAD is split at spaces, and the search path is not.
        append(b"LD_LIBRARY_PATH", LIBRARY.parent)
        append(b"LD_PRELOAD", LIBRARY.name)
    else:
        append(b"LD_PRELOAD", LIBRARY)
    if options.get("auto") == [1]:
        environment[b"PYTHONPATH"] = b":".join(filter(None, [os.fsencode(_STARTUP), environment.get(b"PYTHONPATH")]))
    settings = {name: " ".join(map(str, numbers)) for name, numbers in options.items()}
    settings |= {"folder": folder, "output": str(output.absolute()), "pid": str(os.getpid())}
    return environment | {f"CUTICTOC_RUN_{name.upper()}".encode(): os.fsencode(text) for name, text in settings.items()}


def _supervise(
    command: Sequence[str], environment: Mapping[bytes, bytes], meanwhile: AbstractContextManager[None]
) -> int:
    """Leaves the signals blocked, so that a second Ctrl-C cannot cut off what the command says afterwards."""
    awaited = _PASSED_ON | {signal.SIGCHLD}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    before = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    with ExitStack() as running:
        try:
            running.enter_context(meanwhile)
            # Python ignores these two signals, and the program must not inherit that.
            child = os.posix_spawnp(
                command[0], list(command), environment, setsigmask=before, setsigdef=[signal.SIGPIPE, signal.SIGXFSZ]
            )
        except OSError:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
            raise
        return _wait_for(child, awaited)


def _wait_for(child: int, awaited: set[signal.Signals]) -> int:
    while True:
        got = signal.sigwaitinfo(awaited)
        if got.si_signo == signal.SIGCHLD:
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                return os.waitstatus_to_exitcode(status)
        elif got.si_pid != child and (got.si_code <= 0 or got.si_signo == signal.SIGHUP):
            # A positive code means that the terminal sent the signal, and then the program has got it too.
            os.kill(child, got.si_signo)


def _read_journal(status: int, journal: bytes) -> Outcome:
    events: dict[str, list[str]] = defaultdict(list)
    files: list[File] = []
    latest: dict[str, File] = {}
    for entry in journal.split(b"\0")[:-1]:
        event, pid, text = os.fsdecode(entry).split(" ", 2)
        events[event].append(text.removeprefix("cutictoc: "))
        if event == "opened":
            latest[pid] = File(Path(text))
            files.append(latest[pid])
        elif event == "watchdog":
            latest[pid].watchdog = Path(text)
        elif event == "closed":
            summary = latest[pid].summary = _native.Summary.__new__(_native.Summary)
            summary.__setstate__(os.fsencode(text).decode())
    return Outcome(status, files, dict(events))


def run(command: Sequence[str], output: Path, options: Mapping[str, Sequence[int | str]]) -> Outcome:
    """Raises before the program starts, if it cannot be profiled as asked."""
    if not LIBRARY.exists():
        raise Error(f"{LIBRARY} is missing; install cutictoc again")
    if output.exists() and not output.is_file():
        raise UsageError(f"{output}: the output must be a regular file, since each process needs a name of its own")
    if output.exists() and any(os.path.exists(word) and output.samefile(word) for word in command):
        raise UsageError(f"{output}: the output would replace the program or one of its arguments")
    if "{rank}" not in str(output.parent):
        try:
            tempfile.TemporaryFile(dir=output.parent).close()
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(output)) from None

    earlier = EarlierFiles(output)
    with tempfile.TemporaryDirectory(prefix="cutictoc-run-", ignore_cleanup_errors=True) as folder:
        journal = Path(folder, "journal")
        journal.touch()
        server = PassServer()
        serving = server.serving(folder) if options.get("auto") == [1] else nullcontext()
        status = _supervise(command, _environment(folder, output, options), serving)
        outcome = _read_journal(status, journal.read_bytes())
    outcome.kernels = [
        *server.kernels,
        *map(ProbedKernel.from_json, outcome.events.get("kernel", ())),
        *(ProbedKernel(name_of(symbol).plain, NO_PTX) for symbol in outcome.events.get("no_ptx", ())),
    ]
    if "refused" in outcome.events:
        raise UsageError(as_flags(outcome.events["refused"][0]))
    of_rank = outcome.events.get("preloaded", [""])[0]
    outcome.set_aside = earlier.set_aside([file.path for file in outcome.files], Path(of_rank) if of_rank else None)
    return outcome


def end_by_signal(number: int) -> None:
    """Ends this process as the program ended, but leaves the core dump to the program."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    signal.raise_signal(number)
