"""The library's messages name options as C++ does. These functions name them as their reader would write them.

Each pattern is a whole phrase of the library, or the start of an error, so that the names of a user's regions stay.
"""

import re

_BAD_NUMBER = re.compile(r"^(one of )?(?:sampling\.)?(\w+)(?= is \d+, but must be)")
#: Each phrase, as Python has it, and as `cutictoc run` has it.
_PHRASES = (
    (
        "raise regions_per_warp and bytes in profiler_options",
        "raise regions_per_warp and bytes in Profiler()",
        "raise --regions-per-warp and --bytes",
    ),
    (
        "record fewer regions, set sampling",
        "record fewer regions, set one_block_in",
        "record fewer regions, use --kernel or --one-block-in",
    ),
    ("Set sampling.one_block_in = 1 to", "Use Profiler(one_block_in=1) to", "Use --one-block-in 1 to"),
    ("(the option `bytes` sets less)", "(the option `bytes` sets less)", "(--bytes sets less)"),
    ("with ring_memory::host they", 'with memory="host" they', "with --memory host they"),
)


def _respelt(text: str, phrase: str, spelling: str) -> str:
    return re.sub(r"\s+".join(map(re.escape, phrase.split())), spelling, text)  # It may span a line break.


def as_python(summary: str) -> str:
    for phrase, spelling, _ in _PHRASES:
        summary = _respelt(summary, phrase, spelling)
    return summary


def as_flags(text: str) -> str:
    """For the errors and the summary of `cutictoc run`."""
    text = as_python(text)
    for _, phrase, spelling in _PHRASES:
        text = _respelt(text, phrase, spelling)
    return _BAD_NUMBER.sub(lambda found: f"{found[1] or ''}--{found[2].replace('_', '-')}", text)


def as_arguments(error: str) -> str:
    """For the errors of `Profiler()`."""
    return _BAD_NUMBER.sub(r"\1\2", error).replace("needs keep::latest", 'needs keep="latest"')
