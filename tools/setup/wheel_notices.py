"""Prints the licences of what a wheel embeds, from the packages that it is built with.

Usage: wheel_notices.py TOOLKIT DEBIAN_PACKAGE...  TOOLKIT is a folder that conda_create.py has filled.
"""

import json
import sys
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path


def licence_files(toolkit: Path, debian_packages: list[str]) -> Iterator[tuple[str, Path]]:
    for name in debian_packages:
        yield name, Path("/usr/share/doc") / name / "copyright"
    nanobind = distribution("nanobind")
    for file in nanobind.files or []:
        if file.name == "LICENSE":
            yield "nanobind", Path(file.locate())
    for pattern in ("cuda-cudart-static_*.json", "cuda-cccl_*.json"):
        (record,) = (json.loads(path.read_bytes()) for path in (toolkit / "conda-meta").glob(pattern))
        first, *others = sorted(Path(record["extracted_package_dir"], "info", "licenses").iterdir())
        yield from ((f"{record['name']} {record['version']}", path) for path in (first, *others))
    yield "GCC's runtime libraries", toolkit / "share" / "licenses" / "libstdc++" / "RUNTIME.LIBRARY.EXCEPTION"


def first_comment(header: Path) -> str:
    return header.read_text(encoding="utf-8").partition("*/")[0]


def notices(toolkit: Path, debian_packages: list[str]) -> Iterator[tuple[str, str]]:
    for name, path in licence_files(toolkit, debian_packages):
        yield name, path.read_text(encoding="utf-8", errors="replace")
    # These have their licences only in their sources.
    robin_map = distribution("nanobind").locate_file("nanobind/ext/robin_map/include/tsl/robin_map.h")
    yield "tsl::robin_map, a part of nanobind", first_comment(Path(str(robin_map)))
    (cub,) = toolkit.glob("targets/*/include/cub/device/device_scan.cuh")
    yield "CUB, a part of cuda-cccl", first_comment(cub)


if __name__ == "__main__":
    print("cutictoc's libraries hold code of the following projects.")
    for project, text in notices(Path(sys.argv[1]), sys.argv[2:]):
        print(f"\n{'=' * 79}\n{project}\n{'=' * 79}\n\n{text}")
