"""Groups of rows that share a key, found in linear time."""

import numpy as np

from .columns import Array


def run_heads(key: Array) -> Array:
    """Whether each row's key differs from the one before."""
    heads = np.ones(len(key), dtype=np.bool_)
    np.not_equal(key[1:], key[:-1], out=heads[1:])
    return heads


def run_starts(key: Array) -> Array:
    return np.flatnonzero(run_heads(key))


def run_lengths(starts: Array, size: int) -> Array:
    return np.diff(starts, append=size)


def distinct_keys(keys: Array) -> tuple[Array, Array]:
    """`np.unique` with its inverse, but with no sort where the keys are dense."""
    least = int(keys.min())
    if int(keys.max()) - least > 2 * len(keys):
        return np.unique(keys, return_inverse=True)
    index = (keys - least).astype(np.intp, copy=False)
    present = np.bincount(index) > 0
    return np.flatnonzero(present) + least, index if present.all() else (np.cumsum(present) - 1)[index]
