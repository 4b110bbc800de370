"""Index arithmetic for arrays that are stored in runs."""

import numpy as np

from .numbers import Array


def expand_ranges(starts: Array, stops: Array) -> tuple[Array, Array]:
    """All (i, j) with starts[i] <= j < stops[i], as two arrays."""
    counts = stops - starts
    which = np.repeat(np.arange(len(counts)), counts)
    return which, np.arange(len(which)) + (stops - np.cumsum(counts))[which]


def owned_by(owners: Array, wanted: Array) -> tuple[Array, Array]:
    """All (i, j) with wanted[i] == owners[j], for sorted `owners`."""
    return expand_ranges(np.searchsorted(owners, wanted), np.searchsorted(owners, wanted, "right"))


def run_numbers(first: Array) -> Array:
    """For each entry, the k with first[k] <= entry < first[k + 1]."""
    return np.repeat(np.arange(len(first) - 1), np.diff(first))
