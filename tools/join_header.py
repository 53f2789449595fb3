#!/usr/bin/env python3
"""Rewrites the copy of the probe that include/cutictoc/cutictoc.cuh holds for NVRTC. Run it after editing the probe."""

import re
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[1] / "include"
HEADER = INCLUDE / "cutictoc" / "cutictoc.cuh"
BEGIN, END = "// clang-format off\n", "// clang-format on\n"

HOST_INCLUDE = re.compile(r"^#ifndef __CUDACC_RTC__\n#include .*\n#endif\n", re.MULTILINE)
OWN_INCLUDE = re.compile(r"^#include <(cutictoc/.*)>\n", re.MULTILINE)
NOT_CODE = re.compile(r"^ *(//.*|#pragma once)?\n|  //.*", re.MULTILINE)


def inlined(name: str, seen: set[str]) -> str:
    """The code of a header and of those that it includes under NVRTC, each once."""
    if name in seen:
        return ""
    seen.add(name)
    code = NOT_CODE.sub("", HOST_INCLUDE.sub("", (INCLUDE / name).read_text(encoding="utf-8")))
    return OWN_INCLUDE.sub(lambda line: inlined(line[1], seen), code)


def joined() -> str:
    """What cutictoc.cuh should hold."""
    text = HEADER.read_text(encoding="utf-8")
    copy = inlined("cutictoc/detail/macros.hpp", set())
    return text[: text.index(BEGIN)] + BEGIN + copy + text[text.rindex(END) :]


if __name__ == "__main__":
    HEADER.write_text(joined(), encoding="utf-8")
