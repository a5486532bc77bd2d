"""Small array operations that several packages need."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from .typing import Array


def set_read_only(values: Iterable[object]) -> None:
    """Make each ndarray among `values` read-only."""
    for value in values:
        if isinstance(value, np.ndarray):
            value.flags.writeable = False


def divide_or_zero(numerator: Array, denominator: Array) -> Array:
    """Divide elementwise, with the result 0 where the denominator is not positive."""
    return np.divide(numerator, denominator, out=np.zeros(len(numerator)), where=denominator > 0)


def build_contingency(first: Array, second: Array) -> sparse.csr_array:
    """Count the samples for each pair of non-negative codes in `first` and `second`."""
    return sparse.coo_array((np.ones(len(first)), (first, second))).tocsr()


def find_row_argmax(counts: sparse.csr_array) -> Array:
    """Return the first column with each row's largest entry, or -1 for an empty row.

    SciPy's `argmax` loops over the rows in Python.
    """
    entry_counts = np.diff(counts.indptr)
    rows = np.flatnonzero(entry_counts)
    row_starts = counts.indptr[rows]
    maxima = np.maximum.reduceat(counts.data, row_starts).repeat(entry_counts[rows])
    maximal_columns = np.where(counts.data == maxima, counts.indices, counts.shape[1])
    argmax = np.full(counts.shape[0], -1)
    argmax[rows] = np.minimum.reduceat(maximal_columns, row_starts)
    return argmax
