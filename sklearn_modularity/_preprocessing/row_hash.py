"""Pseudo-random numbers that depend on the values of a row, not on its position or its batch."""

from collections.abc import Iterator

import numpy as np

from .._neighbors import hash_uint64
from .._utils.typing import Array

_MISSING_VALUE = np.finfo(np.float32).max
_MANTISSA_BITS = 53
_CHUNK_CELL_COUNT = 1 << 18  # a chunk stays in the CPU cache


def _generate_bits(values: Array) -> Iterator[Array]:
    """Round chunks of rows to float32, and yield their bits as uint32.

    Rounding removes the errors of a CSV round trip. All NaNs are equal, as are 0.0 and -0.0.
    """
    for chunk in np.array_split(values, values.size // _CHUNK_CELL_COUNT + 1):
        with np.errstate(over="ignore"):
            rounded = np.fmin(chunk, _MISSING_VALUE, dtype=np.float32)
        rounded += np.float32(0)
        yield rounded.view(np.uint32)


def compute_column_keys(values: Array, indices: list[int]) -> Array:
    """Return a distinct odd uint64 for each of the columns `indices`.

    It is a hash of the column's rank by the sum of its bits. Reordering the rows or the columns
    thus keeps the keys, and so, usually, does changing a few rows.
    """
    bit_sums = np.sum(
        [bits.sum(axis=0, dtype=np.uint64) for bits in _generate_bits(values)], axis=0
    )
    ranks = np.argsort(bit_sums[indices], kind="stable").argsort()
    return hash_uint64(ranks.astype(np.uint64) + np.uint64(1)) | np.uint64(1)


def hash_rows(values: Array, indices: list[int], column_keys: Array) -> Array:
    """Return a multilinear hash of the columns `indices`, as uint64 of shape (n_samples,)."""
    all_keys = np.zeros(values.shape[1], np.uint64)
    all_keys[indices] = column_keys
    sums = [np.einsum("ij,j->i", bits, all_keys) for bits in _generate_bits(values)]
    return hash_uint64(np.concatenate(sums))


def draw_uniform(row_hashes: Array, key: int | Array) -> Array:
    """Return a number in [0, 1) for each row. Different keys give independent numbers."""
    random_bits = hash_uint64(row_hashes ^ np.asarray(key, np.uint64)) >> np.uint64(
        64 - _MANTISSA_BITS
    )
    return random_bits.view(np.int64) * 2.0**-_MANTISSA_BITS


def subsample_rows(rows: Array, max_size: int) -> Array:
    """Return at most `max_size` evenly spaced rows.

    Of rows that are sorted by hash, that is a random sample which represents duplicates
    proportionally.
    """
    if len(rows) <= max_size:
        return rows
    return rows[np.arange(max_size) * len(rows) // max_size]
