"""Shares files out among the processes of `mpirun -n N cutictoc ...`."""

import os
import pickle
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from cutictoc._base.errors import Error

_Result = TypeVar("_Result")

#: The variables with a process's rank and their number, innermost launcher first. A Slurm batch script has no step.
_LAUNCHERS = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)


class Workers:
    """The processes that run one command together. By default, this one alone."""

    def __init__(self, world: Any = None, is_leader: bool = True) -> None:
        self._world = world
        #: This process gets the results, and prints.
        self.is_leader = is_leader

    def map(self, work: Callable[[int], _Result], paths: Sequence[Path]) -> list[_Result]:
        """Calls `work` with each index into `paths`. The leader gets all results, and the others get none.

        The leader alone raises the error of the first file that has one, and only once all have sent their part.
        """
        if self._world is None:
            return [work(index) for index in range(len(paths))] if self.is_leader else []
        done = {}
        share = _share(self._world.allgather([_size(path) for path in paths]))[self._world.rank]
        try:
            for index in share:
                done[index] = pickle.dumps(work(index))
        except Exception as error:
            index = share[len(done)]
            sent = error if isinstance(error, Error | OSError) else Error(f"{paths[index]}: {error!r}")
            done[index] = pickle.dumps(sent)
        parts = {index: data for each in self._world.gather(done) or () for index, data in each.items()}
        results = [pickle.loads(parts.pop(index)) for index in sorted(parts)]
        for result in results:
            if isinstance(result, Exception):
                raise result
        return results


def join(command: object, asked: bool | None) -> Workers:
    """Joins the processes that a launcher started with this `command`. `asked` overrides the guess whether one did."""
    launcher = next((each for each in _LAUNCHERS if all(os.environ.get(name, "").isdecimal() for name in each)), None)
    rank, size = (int(os.environ[name]) for name in launcher) if launcher else (0, 1)
    if not (asked if asked is not None else launcher and size > 1 and not _inherited(launcher[0])):
        return Workers()
    if launcher == _LAUNCHERS[-1] and "PMIX_RANK" not in os.environ and not asked:
        return _first_alone(rank, "srun started no MPI job; try srun --mpi=pmix")
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:  # RuntimeError: it found no MPI library.
        return _first_alone(rank, f"mpi4py cannot be used ({str(error).splitlines()[0]})")
    world = MPI.COMM_WORLD
    if world.size == 1 and size > 1:
        return _first_alone(rank, "mpi4py uses another MPI library than the launcher's")
    if any(other != command for other in world.allgather(command)):
        return Workers()
    return Workers(world, world.rank == 0)


def _first_alone(rank: int, why: str) -> Workers:
    if rank == 0:
        warnings.warn(f"one process does all the work: {why}", stacklevel=2)
    return Workers(is_leader=rank == 0)


def _inherited(variable: str) -> bool:
    """Whether the parent is the rank. The other ranks may then never run this command, and MPI would wait for them."""
    try:
        parent = Path(f"/proc/{os.getppid()}/environ").read_bytes().split(b"\0")
    except OSError:  # A launcher's daemon may be another user's.
        return False
    return f"{variable}={os.environ[variable]}".encode() in parent


def _size(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except OSError:
        return None


def _share(sizes: list[list[int | None]]) -> list[list[int]]:
    """For each process, its files in order, from the size that each sees of each: a file may be on one host's disk."""
    largest = [max(size or 0 for size in seen) for seen in zip(*sizes, strict=True)]
    shares: list[list[int]] = [[] for _ in sizes]
    loads = [0] * len(sizes)
    for index in sorted(range(len(largest)), key=lambda each: -largest[each]):
        able = [process for process, seen in enumerate(sizes) if seen[index] is not None] or [0]
        chosen = min(able, key=loads.__getitem__)
        shares[chosen].append(index)
        loads[chosen] += largest[index]
    return [sorted(share) for share in shares]
