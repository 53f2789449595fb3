"""Keeps memory flat from one file to the next, under glibc.

Once it has freed a large block, glibc serves those of that size from its heap. The little that is kept of each file
then pins the heap, and its holes add up.
"""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGE = 1 << 20


def release_holes() -> None:
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(ctypes.c_size_t(0))


def keep_large_blocks_apart() -> None:
    """Keeps large blocks off the heap. The setting affects the whole process, so only the command calls this."""
    if option := getattr(ctypes.CDLL(None), "mallopt", None):
        option(_M_MMAP_THRESHOLD, _LARGE)
        option(_M_TRIM_THRESHOLD, 16 * _LARGE)
