"""The content order: an order of the rows that does not depend on their order in the input."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from ..._utils.typing import Array, Matrix
from .neighbor_lists import hash_uint64

_MAX_TIED_FRACTION = 0.1  # with more ties in the first column, a longer prefix is cheaper
_MAX_PREFIX_COLUMNS = 4
_MAX_PREFIX_MEMBERS = 8
_KEY_BITS = 63
_MAX_VALUE_OFFSET = 0.9  # below 1, so that a value cannot outweigh a column index
_SPARSE_ENTRY_BYTES = 16  # two float64


def sort_by_content(X: Matrix) -> tuple[Array, Array]:
    """Sort the rows lexicographically, and identical rows in a fixed pseudo-random order.

    Shifting or scaling X, or storing it as CSR, leaves the order unchanged. Returns `order` and
    `is_duplicate`, both of shape (n_samples,). `is_duplicate[i]` is true if row `order[i]` equals
    row `order[i - 1]`.
    """
    # Sort by a cheap prefix key, and compare whole rows only where that key ties.
    order, tied_positions = _sort_keys(_compute_prefix_keys(X))
    has_many_ties = len(tied_positions) > _MAX_TIED_FRACTION * len(order)
    if has_many_ties and not sparse.issparse(X) and X.dtype != np.uint64:
        order, tied_positions = _sort_keys(_encode_leading_ranks(X))
    is_duplicate = np.zeros(len(order), bool)
    if len(tied_positions):
        rows = order[tied_positions]
        rows = rows[np.argsort(hash_uint64(rows))]
        keys = _encode_sparse_rows(X[rows]) if sparse.issparse(X) else _encode_dense_rows(X[rows])
        key_order = np.argsort(keys, kind="stable")
        keys = keys[key_order]
        order[tied_positions] = rows[key_order]
        is_duplicate[tied_positions[1:]] = keys[1:] == keys[:-1]
    return order, is_duplicate


def _sort_keys(keys: Array) -> tuple[Array, Array]:
    """Return the sorting order, and the positions in it whose key equals an adjacent one."""
    order = np.argsort(keys)
    keys = keys[order]
    equals_previous = np.zeros(len(keys) + 1, bool)
    equals_previous[1:-1] = (keys[1:] == keys[:-1]) | np.isnan(keys[:-1])  # NaN sorts last
    return order, np.flatnonzero(equals_previous[1:] | equals_previous[:-1])


def _compute_prefix_keys(X: Matrix) -> Array:
    """Return one number per row that is non-decreasing in the lexicographic order of the rows."""
    if sparse.issparse(X):
        is_binary = X.nnz and X.data.min() == X.data.max() > 0
        return _encode_leading_members(X) if is_binary else _encode_first_entries(X)
    is_byte_swapped = X.dtype == np.uint64 and np.little_endian  # packed bits sort by byte
    return X[:, 0].byteswap() if is_byte_swapped else X[:, 0].copy()


def _encode_first_entries(X: sparse.csr_array) -> Array:
    """Return float64 prefix keys from the column and the value of each row's first entry."""
    is_nonempty = np.diff(X.indptr) > 0
    entries = X.indptr[:-1][is_nonempty]
    values = X.data[entries]
    column_weights = np.sign(values) * (X.shape[1] - X.indices[entries])
    keys = np.zeros(X.shape[0])
    keys[is_nonempty] = column_weights + values.clip(-_MAX_VALUE_OFFSET, _MAX_VALUE_OFFSET)
    return keys


def _encode_leading_members(X: sparse.csr_array) -> Array:
    """Return int64 prefix keys whose digits are the first few column indices of each set."""
    base = X.shape[1] + 1
    keys = np.zeros(X.shape[0], np.int64)
    for member in range(min(_MAX_PREFIX_MEMBERS, _KEY_BITS // base.bit_length())):
        entries = X.indptr[:-1] + member
        has_member = entries < X.indptr[1:]
        digits = X.shape[1] - X.indices.take(entries, mode="clip")
        keys = keys * base + digits * has_member
    return keys


def _encode_leading_ranks(X: Array) -> Array:
    """Return int64 prefix keys whose digits are the ranks in the first few columns."""
    keys = np.zeros(len(X), np.int64)
    key_range = 1
    for column in X.T[:_MAX_PREFIX_COLUMNS]:
        values, ranks = np.unique(column, return_inverse=True)
        key_range *= len(values)
        if key_range >= 2**_KEY_BITS:
            break
        keys = keys * len(values) + ranks
    return keys


def _to_sortable_bytes(values: Array) -> Array:
    """Overwrite floats with big-endian integers whose bytes sort in the order of the floats."""
    values += 0.0  # replaces -0.0 by 0.0
    bits = values.view(f"i{values.itemsize}")
    is_negative = bits < 0
    bits ^= np.iinfo(bits.dtype).min  # flips the sign bit
    np.bitwise_xor(bits, np.iinfo(bits.dtype).max, out=bits, where=is_negative)
    return bits.byteswap(inplace=True) if np.little_endian else bits


def _encode_dense_rows(X: Array) -> Array:
    """Return one byte string per row, which sorts as the row does. Overwrites X."""
    keys = X if X.dtype == np.uint64 else _to_sortable_bytes(X)  # packed bits are already sortable
    return keys.view(f"S{X.shape[1] * X.itemsize}").ravel()


def _encode_sparse_rows(X: sparse.csr_array) -> Array:
    """Return one bytes object per row, which sorts as the dense row would.

    Each entry is encoded as (column weight, value). The weight has the sign of the value, and its
    magnitude is larger for earlier columns. A weight of 0 terminates the row.
    """
    column_weights = np.sign(X.data) * (X.shape[1] - X.indices)
    entries = _to_sortable_bytes(np.column_stack([column_weights, X.data])).tobytes()
    terminator = _to_sortable_bytes(np.zeros(1)).tobytes()
    offsets = (_SPARSE_ENTRY_BYTES * X.indptr.astype(np.int64)).tolist()
    return np.array([entries[start:stop] + terminator for start, stop in pairwise(offsets)], object)
