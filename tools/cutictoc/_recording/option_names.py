"""The library's messages name options as C++ does. These functions name them as their reader would write them."""

import re

#: A phrase of the library, as a flag of `cutictoc run`, and as an argument of `Profiler`.
_SPELLINGS = (
    (r"regions_per_warp and bytes in profiler_options", "--regions-per-warp and --bytes", "regions_per_warp and bytes"),
    (r"regions, set sampling\b", "regions, use --kernel or --one-block-in", "regions, set one_block_in"),
    (r"\bsampling\.one_block_in = 1", "--one-block-in 1", "one_block_in=1"),
    (r"\bsampling\.one_block_in", "--one-block-in", "one_block_in"),
    (r"\bsampling\.one_launch_in", "--one-launch-in", "one_launch_in"),
    (r"\bsampling\.(blocks|warps)", r"--\1", r"\1"),
    (r"^regions_per_warp is", "--regions-per-warp is", "regions_per_warp is"),
    (r"^bytes is", "--bytes is", "bytes is"),
    (r"the option `bytes`", "--bytes", "the option `bytes`"),
    (r"\bring_memory::host", "--memory host", 'memory="host"'),
    (r"\bkeep::(latest|first)", r"keep::\1", r'keep="\1"'),
)


def _respelt(text: str, column: int) -> str:
    for row in _SPELLINGS:
        text = re.sub(row[0].replace(" ", r"\s+"), row[column], text)  # A phrase may span a line break.
    return text


def as_flags(text: str) -> str:
    return _respelt(text, 1)


def as_arguments(text: str) -> str:
    return _respelt(text, 2)
