"""Installs conda-forge packages into a folder, with no conda needed: conda_create.py FOLDER SPEC..."""

import asyncio
import os
import sys

import rattler


async def create(folder: str, specs: list[str]) -> None:
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2:]))
    os._exit(0)  # rattler's threads cannot be stopped, and can crash an interpreter that is shutting down.
